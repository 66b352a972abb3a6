// Compiled kernels, with all that it takes to choose one and launch it.
// docs/bundles.md defines the format.

#ifndef TOPK_RUNTIME_BUNDLE_H
#define TOPK_RUNTIME_BUNDLE_H

#include "FileDescriptor.h"
#include "KernelFamily.h"
#include "topk/Support/Spelling.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace topk {

inline constexpr auto kRoles = std::to_array<Spelling<Parameter::Role>>(
    {{"scalar", Parameter::Role::Scalar},
     {"input", Parameter::Role::Input},
     {"output", Parameter::Role::Output},
     {"inout", Parameter::Role::InOut}});

/// A kernel's argument whose name ends with this is an empty matrix, if the
/// program has no parameter of the rest of the name.
inline constexpr char kEmptyIfUnknown = '?';

/// The last arguments of a kernel that has a workspace. A release that knows of
/// no workspace refuses the kernel for them.
inline constexpr std::array<const char *, 2> kWorkspaceArguments = {
    "(workspace)", "(slots)"};

struct BundledKernel {
  Binary binary;
  CodeFormat format = CodeFormat::Ptx;
  int sm = 0;
  /// 86 for PTX 8.6, and 0 for another format.
  int ptxVersion = 0;
  /// They leave out kWorkspaceArguments, which only the file has.
  std::vector<std::string> arguments;
};

struct BundleRule {
  ShapeRange shapes;
  /// An index into the bundle's kernels.
  int kernel = 0;
  int clusterSize = 1;
  int rowsPerBlock = 1;
};

struct BundleTable {
  ProgramName name;
  std::vector<BundleRule> rules;
  /// Release 0.1 wrote none for `select`.
  std::optional<Signature> signature;
};

struct Bundle {
  /// What made it.
  std::string origin;
  std::vector<BundledKernel> kernels;
  std::vector<BundleTable> tables;
};

/// Whether a bundle can hold the text as a string, which takes UTF-8.
bool isStorableText(std::string_view text);

TOPK_EXPORT std::string encodeBundle(const Bundle &bundle);

/// Throws ErrorKind::BadBundle with the reason. `subject` names the bytes.
TOPK_EXPORT Bundle decodeBundle(std::string_view bytes,
                                const std::string &subject);

TOPK_EXPORT Bundle readBundleFile(const std::string &path);

/// The same for a file that is open. `path` only names it.
Bundle readBundleFile(const FileDescriptor &file, const std::string &path);

} // namespace topk

#endif // TOPK_RUNTIME_BUNDLE_H

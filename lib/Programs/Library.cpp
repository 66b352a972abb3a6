// Finds a program for the runtime, by its name or in its saved text.

#include "Library.h"

#include "Selection.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/Kernel.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::programs;

static Body *findBody(const std::string &name) {
  static const std::map<std::string, Body *> library = {
      {"merge", merge},
      {"route", route},
      {"sample", sample},
      {"select_blocks", selectBlocks}};
  if (auto found = library.find(name); found != library.end())
    return found->second;
  std::string names;
  for (const auto &[known, body] : library)
    names += (names.empty() ? "" : ", ") + known;
  throw Error(ErrorKind::BadInput, "there is no program named '" + name +
                                       "'; the programs are " + names);
}

static dsl::Program findProgram(const ProgramName &name) {
  return {name.program, [&name, body = findBody(name.program)] {
            Options options(name);
            body(options);
            options.refuseUnknown();
          }};
}

/// Exceptions stop here, as the entry points have C linkage.
static bool succeeds(const std::function<void()> &work, std::string &error) {
  try {
    work();
    return true;
  } catch (const std::exception &exception) {
    error = exception.what();
    return false;
  }
}

bool topk_compile_select(const SelectOptions &select,
                         const CompileOptions &options, Binary &binary,
                         std::string &error) {
  auto body = [&] { selectRow(Selection(select)); };
  return succeeds([&] { binary = compile({"select", body}, options); }, error);
}

bool topk_describe_program(const ProgramSource &source, Signature &signature,
                           std::string &error) {
  return succeeds(
      [&] {
        const auto *name = std::get_if<ProgramName>(&source);
        signature = name ? describe(findProgram(*name))
                         : describeSaved(std::get<SavedProgram>(source));
      },
      error);
}

bool topk_compile_program(const ProgramSource &source,
                          const CompileOptions &options, Binary &binary,
                          std::string &error) {
  return succeeds(
      [&] {
        const auto *name = std::get_if<ProgramName>(&source);
        binary = name ? compile(findProgram(*name), options)
                      : compileSaved(std::get<SavedProgram>(source), options);
      },
      error);
}

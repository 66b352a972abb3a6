#include "CompilerProcess.h"

#include "ChildProcess.h"
#include "Fork.h"
#include "Plugins.h"
#include "topk/Compiler/Protocol.h"

#include <csignal>
#include <dlfcn.h>
#include <filesystem>
#include <link.h>
#include <sys/wait.h>

using namespace topk;
using namespace topk::protocol;

static std::string compilerPath() { return pluginPath("libtopk-compiler.so"); }

static std::string readCompilerBuild() {
  return readBuildId(compilerPath(), "the topk compiler");
}

const std::string &topk::compilerBuild() {
  ForkGuard guard;
  static const std::string *const build = new std::string(readCompilerBuild());
  return *build;
}

static void requireSameCompiler() {
  ForkGuard guard;
  // Another build's kernels would enter the disk cache under the old one's key.
  if (readCompilerBuild() != compilerBuild())
    throw Error(ErrorKind::Unavailable,
                compilerPath() +
                    " was replaced while this process ran; restart it");
}

/// The file from which the code at an address was loaded.
static std::filesystem::path fileOf(const void *address) {
  Dl_info info{};
  return dladdr(address, &info) ? info.dli_fname : "";
}

/// The library has a `main`, and this process's own dynamic loader runs it. It
/// thus needs no executable beside it, nor the permission to be executed.
static std::vector<std::string> compilerCommand() {
  // The host may have brought a newer libstdc++ than the system's, as conda
  // does, through a search path that a child does not inherit.
  std::string folders =
      fileOf(reinterpret_cast<void *>(&std::get_new_handler)).parent_path();
  if (const char *others = std::getenv("LD_LIBRARY_PATH"); others && *others)
    folders.append(":").append(others);
  return {fileOf(reinterpret_cast<void *>(_r_debug.r_ldbase)), "--library-path",
          folders, compilerPath()};
}

static ChildOutcome runCompiler(const Request &request) {
  try {
    return runChild(compilerCommand(), encode(request));
  } catch (const std::system_error &error) {
    throw Error(error.code() == std::errc::not_enough_memory
                    ? ErrorKind::OutOfMemory
                    : ErrorKind::Unavailable,
                std::string("cannot start a process for the topk compiler: ") +
                    error.what());
  }
}

/// Whether our `main`, LLVM, libstdc++ or the dynamic loader has said so.
static bool mentionsLackOfMemory(const std::string &log) {
  constexpr std::array kPhrases = {"out of memory", "bad_alloc",
                                   "annot allocate", "failed to map segment",
                                   "cannot map zero-fill"};
  return std::ranges::any_of(kPhrases, [&](const char *phrase) {
    return log.find(phrase) != std::string::npos;
  });
}

/// Explains why the compiler gave no reply.
static Error explainDeath(const ChildOutcome &outcome) {
  const auto &[reply, log, status] = outcome;
  if (mentionsLackOfMemory(log))
    return {ErrorKind::OutOfMemory, "the topk compiler ran out of memory"};
  // The OOM killer leaves no word, and the host may have taken the status.
  if (status ? WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL
             : log.empty())
    return {ErrorKind::OutOfMemory,
            "the topk compiler was killed, most likely for lack of memory"};

  std::string cause;
  if (status)
    cause = WIFSIGNALED(*status)
                ? ": signal " + std::to_string(WTERMSIG(*status))
                : ": exit status " + std::to_string(WEXITSTATUS(*status));
  if (!log.empty())
    cause += '\n' + log.substr(0, log.find_last_not_of('\n') + 1);
  if (reply.empty())
    return {
        ErrorKind::Unavailable,
        "cannot load the topk compiler: " + compilerPath() +
            " is damaged, lacks a library, or is not of topk " TOPK_VERSION +
            cause};
  return {ErrorKind::Compilation, "the topk compiler crashed" + cause};
}

/// Diagnostics are thrown as an error of the kind `failure`, after `preamble`.
template <typename Result>
static Result ask(const Request &request, ErrorKind failure,
                  const std::string &preamble) {
  requireSameCompiler();
  ChildOutcome outcome = runCompiler(request);
  requireSameCompiler();

  std::string_view bytes = outcome.reply;
  size_t end = bytes.find('\n');
  if (!bytes.starts_with(kGreeting) || end == std::string_view::npos)
    throw explainDeath(outcome);
  requireSameRelease(compilerPath(),
                     bytes.substr(kGreeting.size(), end - kGreeting.size()));
  std::optional<Reply> reply = decode<Reply>(bytes.substr(end + 1));
  if (!reply)
    throw explainDeath(outcome);
  if (const auto *diagnostics = std::get_if<std::string>(&*reply))
    throw Diagnostics(failure, preamble + *diagnostics);
  return std::get<Result>(std::move(*reply));
}

CompiledProgram topk::compileProgram(const ProgramSource &source,
                                     const CompileOptions &options) {
  return ask<CompiledProgram>(
      CompileProgram{source, options}, ErrorKind::Compilation,
      "the program did not compile for " + options.target.name() + ":\n");
}

Signature topk::traceSignature(const ProgramSource &source) {
  return ask<Signature>(source, ErrorKind::BadInput, /*preamble=*/"");
}

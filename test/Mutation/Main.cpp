// topk-mutate: removes each safeguard from a few kernels, one at a time, and
// requires the checker or the oracle to notice.

#include "Explanations.h"
#include "Subject.h"
#include "topk/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <map>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace topk;
using namespace topk::mutation;
using llvm::formatv;
using llvm::outs;
namespace cl = llvm::cl;

namespace {

struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> kernel{
      "kernel", cl::desc("Only the kernel of this name"), cl::cat(category)};
  cl::list<int> lines{"lines", cl::desc("Only the mutants on these lines"),
                      cl::CommaSeparated, cl::cat(category)};
  cl::opt<unsigned> most{"most",
                         cl::desc("Only this many of each kind and kernel"),
                         cl::init(UINT_MAX), cl::cat(category)};
  cl::opt<unsigned> jobs{"jobs", cl::desc("Processes to use (default: 1)"),
                         cl::init(1), cl::cat(category)};
  cl::opt<bool> print{"print", cl::desc("Print the kernels' text, and stop"),
                      cl::cat(category)};
};

/// How a child process ends.
enum Status { Killed = 10, Survived, Broken };

/// Tries the mutants of one kernel after another, and keeps the score.
class Referee {
public:
  explicit Referee(const Flags &options) : options(options) {}

  void run(const Specimen &specimen);
  /// Prints the totals, and returns whether every survivor is explained.
  bool finish() const;

private:
  void start(Subject &subject, size_t mutant);
  void reap(const Subject &subject);
  void noteSurvivor(const Subject &subject, size_t mutant);
  std::string describe(const Mutant &mutant) const;

  const Flags &options;
  const char *kernelName = nullptr;
  std::map<pid_t, size_t> children;
  std::map<Kind, int> tried, killed;
  std::map<std::string, int> explained;
  int unexplained = 0;
};

} // namespace

std::string Referee::describe(const Mutant &mutant) const {
  return formatv("{0}:{1}: {2} from {3}", kernelName, mutant.line->number,
                 kKindNames[static_cast<int>(mutant.kind)],
                 mutant.line->end().location);
}

void Referee::start(Subject &subject, size_t mutant) {
  outs().flush();
  pid_t child = fork();
  if (child < 0)
    throw topk::Error(ErrorKind::Unavailable, "cannot start a process");
  if (child > 0) {
    children[child] = mutant;
    return;
  }

  // A limit on processor time does not take a busy machine for a hang.
  constexpr rlimit kSeconds = {120, 130}, kNoCore = {0, 0};
  setrlimit(RLIMIT_CPU, &kSeconds);
  setrlimit(RLIMIT_CORE, &kNoCore);
  Status status = Survived;
  try {
    if (std::optional<std::string> fault = subject.attack(mutant)) {
      outs() << formatv("killed {0}: {1}\n",
                        describe(subject.mutants()[mutant]), *fault)
                    .str();
      status = Killed;
    }
  } catch (const topk::Error &error) {
    llvm::WithColor::error() << error.what() << '\n';
    status = Broken;
  }
  outs().flush();
  _exit(status);
}

void Referee::reap(const Subject &subject) {
  int status = 0;
  size_t index = children.extract(wait(&status)).mapped();
  const Mutant &mutant = subject.mutants()[index];
  bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU;
  int code = WIFEXITED(status) ? WEXITSTATUS(status) : Broken;
  if (hung)
    outs() << "killed " << describe(mutant) << ": it hangs\n";
  if (hung || code == Killed) {
    ++killed[mutant.kind];
    // This is what tests the explanations.
    if (const char *proof = proveHarmless(subject, index)) {
      outs() << "FAILED " << describe(mutant) << ": a case disproves that "
             << proof << '\n';
      ++unexplained;
    }
  } else if (code == Survived) {
    noteSurvivor(subject, index);
  } else {
    outs() << "FAILED " << describe(mutant) << ": it could not be judged\n";
    ++unexplained;
  }
}

void Referee::noteSurvivor(const Subject &subject, size_t index) {
  const Mutant &mutant = subject.mutants()[index];
  bool reached = subject.reaches(index);
  if (const char *reason = explain(subject, index)) {
    outs() << "spared " << describe(mutant) << ": " << reason << '\n';
    ++explained[reason];
    return;
  }
  outs() << "FAILED " << describe(mutant) << ": no case "
         << (reached ? "notices" : "reaches") << " it\n";
  ++unexplained;
}

void Referee::run(const Specimen &specimen) {
  kernelName = specimen.name;
  Subject subject(specimen);
  outs() << formatv("{0}: {1} mutants, {2} launches\n", specimen.name,
                    subject.mutants().size(), subject.countRuns());
  std::map<Kind, unsigned> seen;
  for (auto [index, mutant] : llvm::enumerate(subject.mutants())) {
    if ((!options.lines.empty() &&
         !llvm::is_contained(options.lines, mutant.line->number)) ||
        seen[mutant.kind]++ >= options.most)
      continue;
    ++tried[mutant.kind];
    if (subject.reaches(index))
      start(subject, index);
    else
      noteSurvivor(subject, index);
    if (children.size() >= options.jobs)
      reap(subject);
  }
  while (!children.empty())
    reap(subject);
}

bool Referee::finish() const {
  outs() << '\n';
  bool complete = !tried.empty();
  bool everything = options.kernel.empty() && options.lines.empty();
  for (auto [index, name] : llvm::enumerate(kKindNames)) {
    auto count = [&](const std::map<Kind, int> &counts) {
      auto found = counts.find(static_cast<Kind>(index));
      return found == counts.end() ? 0 : found->second;
    };
    outs() << formatv("{0,4} of {1,3} killed: {2}\n", count(killed),
                      count(tried), name);
    // A change to the printed form could hide a whole kind.
    complete &= !everything || count(tried) > 0;
  }
  for (const auto &[reason, count] : explained)
    outs() << formatv("{0,11} spared: {1}\n", count, reason);
  outs() << formatv("{0,11} unexplained\n", unexplained);
  if (!complete)
    outs() << "FAILED: no mutant of some kind was found\n";
  return complete && unexplained == 0;
}

static bool run(const Flags &options) {
  if (options.jobs < 1)
    throw topk::Error(ErrorKind::BadInput, "--jobs must be at least 1");
  std::vector<Specimen> specimens = listShippedSpecimens();
  llvm::append_range(specimens, listOwnSpecimens());
  std::string names;
  std::erase_if(specimens, [&](const Specimen &specimen) {
    names += std::string(" ") + specimen.name;
    return !options.kernel.empty() && options.kernel != specimen.name;
  });
  if (specimens.empty())
    throw topk::Error(ErrorKind::BadInput, "there is no kernel named '" +
                                               options.kernel +
                                               "'; there are:" + names);
  if (options.print) {
    for (const Specimen &specimen : specimens)
      outs() << printKernel(specimen).code;
    return true;
  }
  Referee referee(options);
  for (const Specimen &specimen : specimens)
    referee.run(specimen);
  return referee.finish();
}

int main(int argc, char **argv) {
  Flags options;
  cl::HideUnrelatedOptions(options.category);
  if (!cl::ParseCommandLineOptions(
          argc, argv, "Checks that each safeguard in a kernel is tested\n",
          &llvm::errs()))
    return 2;
  try {
    return run(options) ? 0 : 1;
  } catch (const topk::Error &error) {
    llvm::WithColor::error() << error.what() << '\n';
    return error.kind() == ErrorKind::BadInput ? 2 : 1;
  }
}

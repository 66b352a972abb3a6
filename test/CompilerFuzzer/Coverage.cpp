#include "Coverage.h"

#include <ostream>

using namespace topk;
using namespace topk::fuzz;

void Coverage::add(const Experiment &experiment, const DeviceLimits &limits,
                   const Executed &executed) {
  ++programs;
  if (limits.maxClusterSize > 1)
    met = limits.target.newPtx ? Needs::NewPtx : Needs::Clusters;
  else
    met = limits.target.isCpu() ? Needs::Nothing : Needs::Gpu;
  for (const Run &run : experiment.runs) {
    ++launches;
    rows += run.rows;
  }
  for (int op = 0; op < kOps; ++op)
    ops[op] += executed.ops[op];
  std::vector<Trait> found = findTraits(experiment, executed);
  for (size_t i = 0; i < found.size(); ++i)
    traits.at(i) += found[i].present;
}

bool Coverage::report(std::ostream &stream) const {
  std::string missing;
  auto print = [&](const std::string &name, int64_t count, bool possible) {
    stream << ' ' << name << '=' << count;
    if (count == 0 && possible)
      missing += " " + name;
  };
  stream << "programs that executed each op:";
  for (int op = 0; op < kOps; ++op)
    print(nameOf(static_cast<Op>(op)), ops[op], true);
  stream << "\nprograms with each trait:";
  std::vector<Trait> all = findTraits({}, {});
  for (size_t i = 0; i < all.size(); ++i)
    print(all[i].name, traits[i], all[i].needs <= met);
  stream << '\n'
         << programs << " programs, " << launches << " launches and " << rows
         << " rows agreed; " << tooLarge
         << " programs needed too much shared memory\n";
  if (!missing.empty())
    stream << "error: never exercised:" << missing << '\n';
  return missing.empty();
}

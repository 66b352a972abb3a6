#include "Execute/Spins.h"

#include <utility>

namespace topk::emulator {

bool Spins::beforeLoad(ThreadId thread, const void *address) {
  Word &word = words[address];
  if (word.readers.insert(thread).second)
    return false;
  word.sleepers.push_back(thread);
  return true;
}

Spins::Threads Spins::afterUpdate(const void *address) {
  auto *found = words.find(address);
  if (found == words.end())
    return {};
  retries = 0;
  Word &word = found->second;
  word.readers.clear();
  word.readers.insert_range(word.sleepers);
  return std::exchange(word.sleepers, {});
}

Spins::Threads Spins::retry() {
  constexpr int kMostRetries = 1000;
  Threads all;
  if (++retries <= kMostRetries)
    for (Word &word : words.values())
      all.append(std::exchange(word.sleepers, {}));
  return all;
}

} // namespace topk::emulator

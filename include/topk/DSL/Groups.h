// Lists that are grouped by a small key, as tokens are by their experts.

#ifndef TOPK_DSL_GROUPS_H
#define TOPK_DSL_GROUPS_H

#include "topk/DSL/Kernel.h"
#include "topk/DSL/Table.h"

namespace topk::dsl {

/// Where `writeGroups` has put the bins, whether or not the outputs have room.
struct Groups {
  /// The slots that all bins take, padding included, or 2^31 - 1 if more.
  Int size;
  /// Each bin's first slot, and then `size`.
  Table<Int> starts;
};

/// Fills the row of `outputs` with the entries of bin 0 in order of index, then
/// those of bin 1, and so on, for up to 4096 bins. `bin` gives an Int for each
/// Entry<T>; an entry outside [0, bins) is left out. The outputs are written
/// as a sink's are, and the program cannot read them.
///
/// Each bin is padded to whole blocks of `blockSize` slots, which is from 1 to
/// 65536; a size that only the kernel knows is clamped. Each of `heads` has a
/// column for each block, which the block's first entry fills.
template <typename T, typename Bin>
Groups writeGroups(Set<T> set, int bins, Bin bin, Int::Arg blockSize,
                   const std::vector<typename Sink<T>::Output> &outputs,
                   const std::vector<typename Sink<T>::Output> &heads = {}) {
  auto [size, starts] = detail::group(
      set.handle(), bins, detail::ofEntry<T, Int>(bin, blockSize.here),
      blockSize, {outputs.begin(), outputs.end()},
      {heads.begin(), heads.end()});
  return {Int(size), Table<Int>(starts)};
}

} // namespace topk::dsl

#endif // TOPK_DSL_GROUPS_H

#include "topk/Dialect/Simt/Utils/EntryArray.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

constexpr int64_t kWordBits = 32;

EntryArray::EntryArray(Emitter &e, int64_t capacity, Type scoreType,
                       Memory memory)
    : e(&e), scoreType(scoreType) {
  int64_t size = std::max<int64_t>(capacity, 1) * stride();
  words = memory == Memory::Shared
              ? Team(e).allocate(size, e.getI32Type())
              : Team(e).allocateInWorkspace(size, e.getI32Type(), memory);
}

EntryArray::EntryArray(Emitter &e, Value words, Type scoreType)
    : e(&e), scoreType(scoreType), words(e, words) {}

int64_t EntryArray::stride() const {
  return llvm::divideCeilSigned(int64_t{scoreType.getIntOrFloatBitWidth()},
                                kWordBits) +
         1;
}

EntryArray EntryArray::in(Value block) const {
  EntryArray result = *this;
  result.words = words.in(block);
  return result;
}

Entry EntryArray::blank() const {
  return {e->constant(scoreType, 0), e->i32(0)};
}

Entry EntryArray::operator[](Expr slot) const {
  Expr first = slot * stride(), bits = blank().score.bits();
  for (int64_t i = 0; i < stride() - 1; ++i)
    bits = bits | (words[first + i].resize(bits.getWidth()) << i * kWordBits);
  return {bits.bitcast(scoreType), words[first + (stride() - 1)]};
}

Exprs EntryArray::toWords(Entry entry) const {
  Exprs result;
  for (int64_t i = 0; i < stride() - 1; ++i)
    result.push_back((entry.score.bits() >> i * kWordBits).resize(kWordBits));
  result.push_back(entry.index);
  return result;
}

void EntryArray::store(Expr slot, Entry entry) const {
  Expr first = slot * stride();
  for (auto [i, word] : llvm::enumerate(toWords(entry)))
    words.store(first + static_cast<int64_t>(i), word);
}

void EntryArray::storeExclusive(Expr slot, Entry entry) const {
  Expr first = slot * stride();
  for (auto [i, word] : llvm::enumerate(toWords(entry)))
    words.storeExclusive(first + static_cast<int64_t>(i), word);
}

void EntryArray::visitShare(const Thread &thread, const Share &share,
                            Expr first,
                            function_ref<void(Expr, Entry)> visit) const {
  e->loop(share.firstOf(thread), share.end, share.batchStep, [&](Expr start) {
    SmallVector<std::pair<Expr, Entry>> batch;
    for (int i = 0; i < kBatch; ++i) {
      Expr slot = start + i * share.itemStep;
      batch.emplace_back(
          slot, (*this)[first + select(slot < share.end, slot, start)]);
    }
    for (auto [slot, entry] : batch)
      e->when(slot < share.end, [&] { visit(slot, entry); });
  });
}

void EntryArray::copyFrom(const EntryArray &source, Expr first,
                          Expr count) const {
  Team team(*e);
  Share share = team.shareOf(count, kBatch);
  team.step([&](const Thread &thread) {
    source.visitShare(thread, share, first,
                      [&](Expr slot, Entry entry) { store(slot, entry); });
  });
}

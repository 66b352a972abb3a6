#include "topk/Dialect/Simt/Utils/EntryArray.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

constexpr int64_t kWordBits = 32;

EntryArray::EntryArray(Emitter &e, int64_t capacity, Type scoreType)
    : e(&e), scoreType(scoreType),
      words(Team(e).allocate(std::max<int64_t>(capacity, 1) * stride(),
                             e.getI32Type())) {}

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

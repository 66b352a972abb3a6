// Prints the plainest top-k as a saved program, with its order given by a key.
//
//   topk-bench-plain-best f32|bf16 [lengths]

#include "topk/DSL/DSL.h"

#include <cstdio>

using namespace topk;
using namespace topk::dsl;

static void plainBest(ElementType type, bool hasLengths) {
  Matrix<Float> scores("scores", type);
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});
  auto loadWindow = [&] {
    Matrix<Int> lengths("lengths", ElementType::I32, {.columns = 1});
    return scores.load(row(), 0, lengths.at(row(), 0, 0));
  };
  Set<Float> all = (hasLengths ? loadWindow() : scores.load(row())).entries;
  auto keyOf = [](Entry<Float> e) { return ~key(e.score, NanOrder::High); };
  writeList(best(all, indices.columns(), keyOf), indices);
}

int main(int argc, char **argv) {
  bool isHalf = argc > 1 && std::string_view(argv[1]) == "bf16";
  std::string text = save(
      {"plain_best", [&] {
         plainBest(isHalf ? ElementType::BF16 : ElementType::F32, argc > 2);
       }});
  return std::fputs(text.c_str(), stdout) < 0;
}

// Chooses among the named tensors of a file.

#include "ReadOptions.h"

#include "Tensor.h"

#include <algorithm>

using namespace topk;
using namespace topk::formats;

static std::string listNames(std::span<const std::string> names) {
  constexpr size_t kMostNames = 8;
  std::string text;
  for (size_t at = 0; at < std::min(names.size(), kMostNames); ++at)
    text += (at == 0 ? "" : ", ") + quote(names[at]);
  if (names.size() > kMostNames)
    text += " and " + std::to_string(names.size() - kMostNames) + " more";
  return text;
}

size_t formats::chooseTensor(std::span<const std::string> names,
                             const ReadOptions &options) {
  if (names.empty())
    reject("it holds no tensors");
  if (names.size() == 1 && (!options.name || options.anySingle))
    return 0;
  if (!options.name)
    reject("it holds several tensors (" + listNames(names) +
           "); choose one with --tensor");
  auto found = std::ranges::find(names, *options.name);
  if (found == names.end())
    reject("it has no tensor " + quote(*options.name) + ", only " +
           listNames(names));
  if (std::ranges::count(names, *options.name) > 1)
    reject("it holds more than one tensor named " + quote(*options.name));
  return found - names.begin();
}

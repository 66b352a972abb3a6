#include "topk/Support/Options.h"

#include "topk/Support/Error.h"
#include "topk/Support/Spelling.h"

#include <algorithm>
#include <charconv>

using namespace topk;

template <typename Words>
static std::string join(const Words &words) {
  std::string text;
  for (std::string_view word : words)
    text.append(text.empty() ? "" : ", ").append(word);
  return text;
}

const std::string *Options::find(const std::string &name) const {
  known.insert(name);
  auto option = given.options.find(name);
  return option == given.options.end() ? nullptr : &option->second;
}

bool Options::has(const std::string &name) const {
  tested.insert(name);
  return find(name) != nullptr;
}

bool Options::is(const std::string &name, std::string_view word) const {
  return has(name) && *find(name) == word;
}

bool Options::flag(const std::string &name) const {
  return choice(name, {"no", "yes"}) == 1;
}

int Options::choice(const std::string &name,
                    const std::vector<std::string_view> &words) const {
  fallbacks[name] = words.front();
  const std::string *value = find(name);
  if (!value)
    return 0;
  auto word = std::ranges::find(words, *value);
  if (word == words.end())
    refuse(name, "must be one of " + join(words) + ", not '" + *value + "'");
  return static_cast<int>(word - words.begin());
}

int32_t Options::integer(const std::string &name, int32_t least, int32_t most,
                         std::optional<int32_t> absent) const {
  if (absent)
    fallbacks[name] = std::to_string(*absent);
  const std::string *value = find(name);
  if (!value && absent)
    return *absent;
  if (!value)
    refuse(name, "is required");
  int32_t number = 0;
  const char *end = value->data() + value->size();
  auto [stop, error] = std::from_chars(value->data(), end, number);
  if (error != std::errc() || stop != end || number < least || number > most)
    refuse(name, "must be an integer from " + std::to_string(least) + " to " +
                     std::to_string(most) + ", not '" + *value + "'");
  return number;
}

ElementType Options::typeAmong(const std::string &name,
                               bool (*suits)(ElementType)) const {
  std::vector<std::string_view> words;
  for (auto [word, type] : kElementTypes)
    if (suits(type))
      words.emplace_back(word);
  return *findSpelled(kElementTypes, words[choice(name, words)]);
}

ElementType Options::type(const std::string &name) const {
  return typeAmong(name, [](ElementType) { return true; });
}

ElementType Options::floatType(const std::string &name) const {
  return typeAmong(name, isFloat);
}

ElementType Options::integerType(const std::string &name) const {
  return typeAmong(name, [](ElementType type) { return !isFloat(type); });
}

ElementType Options::indexType(const std::string &name) const {
  return typeAmong(name, isIndexType);
}

void Options::refuse(const std::string &name,
                     const std::string &problem) const {
  throw Error(ErrorKind::BadInput,
              given.program + ": the option " + name + " " + problem);
}

void Options::refuseUnknown() const {
  for (const auto &[name, value] : given.options)
    if (!known.contains(name))
      refuse(name, "is unknown; it takes " + join(known));
}

OptionWords Options::defaults() const {
  OptionWords words = fallbacks;
  for (const std::string &name : tested)
    words.erase(name);
  return words;
}

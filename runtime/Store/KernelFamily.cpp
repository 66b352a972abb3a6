#include "KernelFamily.h"

#include "Bundle.h"
#include "CompilerProcess.h"
#include "topk/Support/Error.h"
#include "topk/Support/SelectOptions.h"

using namespace topk;

static std::optional<SelectOptions> asSelection(const ProgramSource &source) {
  const auto *name = std::get_if<ProgramName>(&source);
  if (!name || name->program != "select")
    return std::nullopt;
  Options words(*name);
  SelectOptions options = readSelectOptions(words);
  words.refuseUnknown();
  return options;
}

std::optional<Signature>
topk::findBuiltInSignature(const ProgramSource &source) {
  std::optional<SelectOptions> options = asSelection(source);
  return options ? std::optional(selectSignature(*options)) : std::nullopt;
}

Signature topk::describeProgram(const ProgramSource &source) {
  if (std::optional<Signature> builtIn = findBuiltInSignature(source))
    return *builtIn;
  Signature signature = traceSignature(source);
  if (std::optional<std::string> fault = findFault(signature))
    refuse(signature.name, *fault);
  return signature;
}

SavedProgram topk::readSavedProgram(std::string_view text) {
  if (!isStorableText(text))
    refuse("a saved program", "must be UTF-8 text");
  return {normalizeSavedText(text)};
}

bool topk::meansTheSame(const ProgramName &a, const ProgramName &b,
                        const Signature &signature) {
  const OptionWords &defaults = signature.defaults;
  // A saved program has no defaults, and its text is too long to copy.
  return defaults.empty()
             ? a == b
             : withoutDefaults(a, defaults) == withoutDefaults(b, defaults);
}

KernelFamily::KernelFamily(ProgramSource given, Signature described)
    : source(std::move(given)), signature(std::move(described)) {
  std::optional<SelectOptions> options = asSelection(source);
  name = options ? selectName(*options)
                 : withoutDefaults(nameOf(source, signature.name),
                                   signature.defaults);
}

Binary KernelFamily::compile(const Schedule &schedule, const Target &target,
                             Stage stage) const {
  auto compileFor = [&](const Schedule &tried) {
    auto [compiled, binary] = compileProgram(source, {.target = target,
                                                      .schedule = tried,
                                                      .stage = stage,
                                                      .fitSharedMemory = true});
    // The signature may come from the bundle of another release.
    if (compiled.parameters != signature.parameters)
      throw Error(ErrorKind::BadBundle,
                  "the compiler and the bundle differ on the parameters, so "
                  "only the bundle's shapes can run");
    return binary;
  };
  Schedule plain = schedule;
  plain.cluster = plain.grid = false;
  plain.threads = plain.cpu ? 1 : std::max(plain.threads, 32);
  plain.rowsPerBlock = 1;
  try {
    return compileFor(schedule);
  } catch (const Diagnostics &) {
    // A crash is not caught, since a slower kernel would hide it.
    if (fallback == Fallback::No || schedule == plain)
      throw;
  }
  return compileFor(plain);
}

#include "Kernels.h"

#include "Formats/Tensor.h"
#include "InputFile.h"
#include "Spellings.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::command;
using formats::reject;

static ShapeRange boundShapes(const Subject &subject, ShapeRange possible,
                              const std::string &program) {
  for (size_t axis = 0; axis < kShapeAxes.size(); ++axis) {
    std::string flag = kShapeFlags[axis];
    const auto &given = subject.bounds[axis];
    int32_t &least = possible.least.*kShapeAxes[axis].extent;
    int32_t &most = possible.most.*kShapeAxes[axis].extent;
    if (!given && least != most)
      reject(flag + " is required");
    if (!given)
      continue;
    if (least == most && *given != std::pair(least, most))
      reject(flag.append(" does not vary for ") + program + "; leave it out");
    std::tie(least, most) = *given;
  }
  return possible;
}

static Kernels programKernels(const Subject &subject,
                              const ProgramSource &source) {
  Signature signature = describeProgram(source);
  return {{source, signature},
          boundShapes(subject, shapesOf(signature), signature.name)};
}

Kernels command::findKernels(const Subject &subject) {
  if (subject.program)
    return programKernels(subject, parseProgramName(*subject.program));
  if (!subject.path)
    return programKernels(subject, selectName(subject.options));
  try {
    return programKernels(subject, readSavedProgram(readFile(*subject.path)));
  } catch (const Error &error) {
    throw Error(error.kind(), nameOfInput(*subject.path) + ": " + error.what());
  }
}

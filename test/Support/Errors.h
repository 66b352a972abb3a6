// A matcher for calls that must throw a topk::Error.

#ifndef TOPK_TEST_SUPPORT_ERRORS_H
#define TOPK_TEST_SUPPORT_ERRORS_H

#include "topk/Support/Error.h"

#include <gmock/gmock.h>

#include <string>

namespace topk::test {

/// Matches a function that throws an error whose message contains `text`.
inline auto failsWith(ErrorKind kind, const std::string &text) {
  using namespace testing;
  return Throws<Error>(AllOf(Property("kind", &Error::kind, kind),
                             Property("what", &Error::what, HasSubstr(text))));
}

inline auto isRefused(const std::string &text) {
  return failsWith(ErrorKind::BadInput, text);
}

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_ERRORS_H

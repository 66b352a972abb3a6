// A matcher for calls of the C API that must fail.

#ifndef TOPK_TEST_SUPPORT_STATUSES_H
#define TOPK_TEST_SUPPORT_STATUSES_H

#include "topk/topk.hpp"

#include <gmock/gmock.h>

namespace topk::test {

/// Matches a function that throws a status whose message contains `text`.
inline auto givesStatus(topk_status status, const std::string &text) {
  using namespace testing;
  return Throws<StatusError>(
      AllOf(Property("status", &StatusError::status, status),
            Property("what", &StatusError::what, HasSubstr(text))));
}

inline auto isBadArgument(const std::string &text) {
  return givesStatus(TOPK_ERROR_BAD_ARGUMENT, text);
}

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_STATUSES_H

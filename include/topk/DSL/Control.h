// Control flow, which is the same for the whole row. Within a function of an
// entry, use `select`.

#ifndef TOPK_DSL_CONTROL_H
#define TOPK_DSL_CONTROL_H

#include "topk/DSL/Scalar.h"

#include <tuple>

namespace topk::dsl {

namespace detail {

template <typename... Ts>
Handles pack(const std::tuple<Ts...> &values) {
  return std::apply([](auto... value) { return Handles{value.handle()...}; },
                    values);
}

template <typename... Ts>
std::tuple<Ts...> unpack(const Handles &handles) {
  auto next = handles.begin();
  return {Ts(*next++)...};
}

} // namespace detail

/// Put the likelier case first: the compiler prepares for it early. A test of
/// the form `!x` counts as `x` with the cases swapped.
inline void when(Bool::Arg test, const std::function<void()> &then,
                 const std::function<void()> &otherwise = {}) {
  auto withoutResults = [](const std::function<void()> &body) {
    return [&body] {
      if (body)
        body();
      return detail::Handles();
    };
  };
  detail::branch(test, withoutResults(then), withoutResults(otherwise));
}

/// Like `select`, but runs only the chosen function.
template <typename Then, typename Otherwise>
auto choose(Bool::Arg test, Then then, Otherwise otherwise) {
  using Result = decltype(then());
  return Result(detail::branch(
      test, [&] { return detail::Handles{then().handle()}; },
      [&] { return detail::Handles{Result{otherwise()}.handle()}; })[0]);
}

/// `while (test(state...)) state = body(state...)`. Returns the last state.
template <typename... Ts, typename Test, typename Body>
std::tuple<Ts...> loop(const std::tuple<Ts...> &initial, Test test, Body body,
                       Here here = Here::current()) {
  using detail::Handles;
  return detail::unpack<Ts...>(detail::loop(
      detail::pack(initial),
      [&](const Handles &state) {
        return Bool{std::apply(test, detail::unpack<Ts...>(state))}.handle();
      },
      [&](const Handles &state) {
        return detail::pack<Ts...>(
            std::apply(body, detail::unpack<Ts...>(state)));
      },
      here));
}

} // namespace topk::dsl

#endif // TOPK_DSL_CONTROL_H

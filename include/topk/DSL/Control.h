// Control flow, which is the same for the whole row. Within a function of an
// entry, use `select`.

#ifndef TOPK_DSL_CONTROL_H
#define TOPK_DSL_CONTROL_H

#include "topk/DSL/Scalar.h"

#include <tuple>

namespace topk::dsl {

namespace detail {

template <typename T>
using ScalarOf = Scalar<kindOf<T>()>;

/// The handles of `values`, as the scalars Ts.
template <typename... Ts, typename... Given>
Handles pack(const std::tuple<Given...> &values, SourceLocation here) {
  return std::apply(
      [&](const Given &...value) {
        return Handles{literal(typename Ts::Arg(value, here))...};
      },
      values);
}

template <typename... Ts>
std::tuple<Ts...> unpack(const Handles &handles) {
  auto next = handles.begin();
  return {Ts(*next++)...};
}

template <typename T, size_t Size>
constexpr bool kIsTuple = false;
template <typename... Ts, size_t Size>
constexpr bool kIsTuple<std::tuple<Ts...>, Size> = sizeof...(Ts) == Size;

inline Branch withoutResults(const std::function<void()> &body) {
  return [&body] {
    if (body)
      body();
    return Handles();
  };
}

template <typename Then, typename Otherwise>
auto branchToScalar(const Bool::Arg &test, Then then, Otherwise otherwise,
                    bool bothAreUsual) {
  using A = std::remove_cvref_t<decltype(then())>;
  using B = std::remove_cvref_t<decltype(otherwise())>;
  constexpr bool kGivesScalars = Operand<A> && Operand<B>;
  static_assert(kGivesScalars, "only a scalar can leave a branch");
  if constexpr (kGivesScalars) {
    using Result = Scalar<commonKind<A, B>()>;
    using Arg = typename Result::Arg;
    return Result(branch(
        test, [&] { return Handles{literal(Arg(then(), test.here))}; },
        [&] { return Handles{literal(Arg(otherwise(), test.here))}; },
        bothAreUsual)[0]);
  } else {
    return then();
  }
}

} // namespace detail

/// The kernel's `if`. Put the likelier case first: the compiler prepares for it
/// early. A test of the form `!x` counts as `x` with the cases swapped.
inline void when(Bool::Arg test, const std::function<void()> &then,
                 const std::function<void()> &otherwise = {}) {
  detail::branch(test, detail::withoutResults(then),
                 detail::withoutResults(otherwise));
}

/// Like `select`, but runs only the chosen function. Each returns a scalar or a
/// literal, and may consume sets.
template <typename Then, typename Otherwise>
auto choose(Bool::Arg test, Then then, Otherwise otherwise) {
  return detail::branchToScalar(test, then, otherwise, /*bothAreUsual=*/false);
}

/// `when` or `choose`, for two cases that are each usual for some rows. The
/// compiler makes both fast, where those make the second small.
template <typename Then, typename Otherwise>
auto either(Bool::Arg test, Then then, Otherwise otherwise) {
  if constexpr (std::is_void_v<decltype(then())>)
    detail::branch(test, detail::withoutResults(then),
                   detail::withoutResults(otherwise), /*bothAreUsual=*/true);
  else
    return detail::branchToScalar(test, then, otherwise, /*bothAreUsual=*/true);
}

/// The kernel's `while (test(state...)) state = body(state...)`. The state is a
/// tuple of scalars or literals, whose widths the body must keep. Returns the
/// last state.
template <typename... Ts, typename Test, typename Body>
std::tuple<detail::ScalarOf<Ts>...>
loop(const std::tuple<Ts...> &initial, Test test, Body body,
     SourceLocation here = SourceLocation::current()) {
  using detail::Handles;
  using Next = decltype(body(std::declval<detail::ScalarOf<Ts>>()...));
  constexpr bool kGivesState =
      detail::kIsTuple<std::remove_cvref_t<Next>, sizeof...(Ts)>;
  static_assert(kGivesState, "the body must return a tuple like the state");
  auto unpack = detail::unpack<detail::ScalarOf<Ts>...>;
  return unpack(detail::loop(
      detail::pack<detail::ScalarOf<Ts>...>(initial, here),
      [&](const Handles &state) {
        return detail::literal(
            Bool::Arg(std::apply(test, unpack(state)), here));
      },
      [&](const Handles &state) {
        if constexpr (kGivesState)
          return detail::pack<detail::ScalarOf<Ts>...>(
              std::apply(body, unpack(state)), here);
        else
          return state;
      },
      here));
}

/// The same, for a state of one scalar.
template <detail::Operand T, typename Test, typename Body>
detail::ScalarOf<T> loop(T initial, Test test, Body body,
                         SourceLocation here = SourceLocation::current()) {
  auto next = [&](detail::ScalarOf<T> state) {
    return std::tuple(body(state));
  };
  return std::get<0>(loop(std::tuple(initial), test, next, here));
}

} // namespace topk::dsl

#endif // TOPK_DSL_CONTROL_H

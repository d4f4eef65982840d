// The chain `source.onVal(...).onFail(...)`. Nothing runs before its last link.
#ifndef STANCHION_DETAIL_ATTEMPT_H_
#define STANCHION_DETAIL_ATTEMPT_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cast.h"
#include "failure.h"

#if defined(__GNUC__)
#define STANCHION_INLINE __attribute__((always_inline)) inline
#define STANCHION_COLD __attribute__((noinline, cold))
#else
#define STANCHION_INLINE __forceinline
#define STANCHION_COLD __declspec(noinline)
#endif

// Declares `name` from an attempt, or throws and returns the last argument (nothing in a void function).
#define STANCHION_TRY(Type, name, attempt, ...)                         \
  Type name{};                                                          \
  if (!(attempt).onVal(::stanchion::detail::storeIn(name)).orThrow()) { \
    return __VA_ARGS__;                                                 \
  }                                                                     \
  static_assert(true, "")

namespace stanchion::detail {

template <class... T>
struct List {
  static constexpr size_t kSize = sizeof...(T);
};

template <class F>
struct Signature : Signature<decltype(&F::operator())> {};
template <class R, class... A, bool kNoexcept>
struct Signature<R (*)(A...) noexcept(kNoexcept)> {
  using Result = R;
  using Parameters = List<std::decay_t<A>...>;
};
template <class R, class C, class... A, bool kNoexcept>
struct Signature<R (C::*)(A...) noexcept(kNoexcept)> : Signature<R (*)(A...)> {};
template <class R, class C, class... A, bool kNoexcept>
struct Signature<R (C::*)(A...) const noexcept(kNoexcept)> : Signature<R (*)(A...)> {};

template <class F>
using ParametersOf = typename Signature<F>::Parameters;

template <class T>
auto storeIn(T& target) {
  return [&target](T value) { return target = std::move(value), true; };
}

// Each lambda has a type of its own, and so has each chain. Continuing a chain defines continued() for that type,
// and the chain's destructor, which is compiled later, insists on it. Unlike [[nodiscard]], no cast silences this.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <class Chain>
struct Link {
  friend auto continued(Link);
};
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
template <class Chain>
struct Continue {
  [[maybe_unused]] friend auto continued(Link<Chain>) { return std::true_type(); }
};
template <class Chain>
auto isContinued(int) -> decltype(continued(Link<Chain>()));
template <class Chain>
std::false_type isContinued(...);

struct Mismatch {
  size_t index = 0;
  bool out_of_range = false;
  std::string expected;
};

// Keeps the complaint of the overloads that got furthest.
template <class Engine, class T>
bool noteMismatch(typename Engine::Env env, typename Engine::Value value, size_t index, Mismatch& furthest) {
  T ignored{};
  if (Cast<Engine, T>::read(env, value, ignored)) return false;
  if (index > furthest.index) furthest = Mismatch{index, false, ""};
  const std::string expected = Cast<Engine, T>::expected();
  if (index == furthest.index && furthest.expected.find(expected) == std::string::npos) {
    furthest.expected += (furthest.expected.empty() ? "" : " or ") + expected;
    furthest.out_of_range |= Cast<Engine, T>::kRanged && Engine::isNumeric(env, value);
  }
  return true;
}

// A Source has Engine, env(), name(index), kMostValues, and load(parameters, values), which may return a failure.
template <class Source, class... Handlers>
class [[nodiscard]] Attempt {
  using Engine = typename Source::Engine;
  using Value = typename Engine::Value;
  static constexpr size_t kArity = std::max<size_t>({0, ParametersOf<Handlers>::kSize...});
  using Values = std::array<Value, kArity>;
  template <size_t kIndex>
  using Handler = std::tuple_element_t<kIndex, std::tuple<Handlers...>>;

 public:
  STANCHION_INLINE explicit Attempt(Source source, std::tuple<Handlers...> handlers = {})
      : source_(std::move(source)), handlers_(std::move(handlers)) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  STANCHION_INLINE ~Attempt() {
    static_assert(sizeof...(Handlers) == 0 || decltype(isContinued<Attempt>(0))::value,
                  "A failure is ignored: end this chain with .onFail(...) or .orThrow().");
  }

  // Adds an overload. The first one whose parameter types fit the values is called.
  template <class F>
  STANCHION_INLINE auto onVal(F handler) && {
    static_assert(sizeof(Continue<Attempt>) > 0);
    static_assert(ParametersOf<F>::kSize <= Source::kMostValues, "onVal has more parameters than there are values.");
    static_assert(Source::kOverloads || sizeof...(Handlers) == 0, "implicitCast takes one onVal: it converts once.");
    return Attempt<Source, Handlers..., F>(std::move(source_),
                                           std::tuple_cat(std::move(handlers_), std::tuple<F>(std::move(handler))));
  }

  // Runs the chain, and returns what the handler that was called returns.
  template <class F>
  STANCHION_INLINE auto onFail(F handler) && {
    static_assert(sizeof(Continue<Attempt>) > 0);
    if constexpr (sizeof...(Handlers) == 0) {
      return std::move(*this).onVal([] {}).onFail(std::move(handler));
    } else {
      using Result = typename Signature<Handler<0>>::Result;
      Values values;
      if constexpr (Source::kCanFail) {
        if (auto failure = source_.load(ParametersOf<Handler<0>>(), values)) return Result(handler(*failure));
      } else {
        source_.load(ParametersOf<Handler<0>>(), values);
      }
      return dispatch<Result, 0>(ParametersOf<Handler<0>>(), values, handler);
    }
  }

  // Runs the chain. A failure becomes a JavaScript exception, and the result is then false, null or nothing.
  STANCHION_INLINE auto orThrow() && {
    static_assert(sizeof(Continue<Attempt>) > 0);
    if constexpr (sizeof...(Handlers) == 0) {
      return std::move(*this).onVal([] { return true; }).orThrow();
    } else {
      using Result = typename Signature<Handler<0>>::Result;
      return std::move(*this).onFail([](const Failure<Engine>& failure) { return failure.raise(), Result(); });
    }
  }

 private:
  template <class Result, size_t kIndex, class... T, class F>
  STANCHION_INLINE Result dispatch(List<T...> parameters, const Values& values, F& on_fail) {
    return dispatch<Result, kIndex>(parameters, std::index_sequence_for<T...>(), values, on_fail);
  }

  template <class Result, size_t kIndex, class... T, size_t... kAt, class F>
  STANCHION_INLINE Result dispatch(List<T...>, std::index_sequence<kAt...>, const Values& values, F& on_fail) {
    [[maybe_unused]] std::tuple<T...> checked;
    if ((Cast<Engine, T>::read(source_.env(), values[kAt], std::get<kAt>(checked)) && ...)) {
      return std::get<kIndex>(handlers_)(std::move(std::get<kAt>(checked))...);
    }
    if constexpr (kIndex + 1 < sizeof...(Handlers)) {
      return dispatch<Result, kIndex + 1>(ParametersOf<Handler<kIndex + 1>>(), values, on_fail);
    } else {
      return refuse<Result>(Engine::setAside(source_.env()), values, std::move(on_fail));
    }
  }

  // Casts have no side effects, so the reason is worked out here and the path that succeeds records nothing.
  template <class Result, class F>
  STANCHION_COLD static Result refuse(typename Engine::Env env, Values values, F on_fail) {
    env = Engine::pickUp(env);
    Mismatch furthest;
    (explain(env, values, ParametersOf<Handlers>(), furthest), ...);
    Failure<Engine> failure(env, furthest.out_of_range ? Cause::kRange : Cause::kType,
                            Source::name(furthest.index) + " must be " + furthest.expected + ".");
    return on_fail(failure);
  }

  template <class... T>
  static void explain([[maybe_unused]] typename Engine::Env env, const Values& values, List<T...>, Mismatch& furthest) {
    [[maybe_unused]] size_t next = 0;
    (void)((++next, noteMismatch<Engine, T>(env, values[next - 1], next - 1, furthest)) || ...);
  }

  Source source_;
  std::tuple<Handlers...> handlers_;
};

}  // namespace stanchion::detail

// A bare `set(...);` has no lambda to tell it from other calls, so only [[nodiscard]] sees it.
#ifndef STANCHION_KEEP_UNUSED_RESULT_WARNING
#if defined(__GNUC__)
#pragma GCC diagnostic error "-Wunused-result"
#else
#pragma warning(error : 4834)
#endif
#endif

#endif  // STANCHION_DETAIL_ATTEMPT_H_

// Where a chain's values come from.
#ifndef STANCHION_DETAIL_SOURCES_H_
#define STANCHION_DETAIL_SOURCES_H_

#include "attempt.h"

namespace stanchion::detail {

template <class E, size_t kCount, bool kFallible>
struct SourceTraits {
  using Engine = E;
  static constexpr size_t kMostValues = kCount;
  static constexpr bool kCanFail = kFallible;
  static constexpr bool kOverloads = true;
  static std::string name(size_t index) { return kCount == 1 ? "The value" : "Value " + std::to_string(index + 1); }
};

// The arguments of a call, after its receiver if kThis. Missing ones are undefined.
template <class Engine, bool kThis>
struct Arguments : SourceTraits<Engine, 64, false> {
  typename Engine::Call call;

  STANCHION_INLINE typename Engine::Env env() const { return Engine::envOf(call); }
  static std::string name(size_t index) {
    return kThis && index == 0 ? "\"this\"" : "Argument " + std::to_string(index + !kThis);
  }
  template <class Parameters, size_t kCount>
  STANCHION_INLINE void load(Parameters, std::array<typename Engine::Value, kCount>& values) const {
    if constexpr (kCount > 0) Engine::template loadArguments<kThis, kCount>(call, values.data());
  }
};

template <class Engine, size_t kCount>
struct Given : SourceTraits<Engine, kCount, false> {
  typename Engine::Env environment;
  std::array<typename Engine::Value, kCount> given;

  STANCHION_INLINE typename Engine::Env env() const { return environment; }
  template <class Parameters, size_t kWanted>
  STANCHION_INLINE void load(Parameters, std::array<typename Engine::Value, kWanted>& values) const {
    for (size_t index = 0; index != kWanted; index++) values[index] = Engine::orUndefined(environment, given[index]);
  }
};

// Every conversion runs before any value is checked, so a later valueOf cannot undo an earlier check.
template <class Engine, size_t kCount>
struct Coerced : Given<Engine, kCount> {
  static constexpr bool kCanFail = true;
  static constexpr bool kOverloads = false;

  template <class... T, size_t kWanted>
  std::optional<Failure<Engine>> load(List<T...> parameters, std::array<typename Engine::Value, kWanted>& values) {
    Given<Engine, kCount>::load(parameters, values);
    constexpr std::array<Coercion, kWanted> kCoercions{Cast<Engine, T>::kCoercion...};
    constexpr std::array<bool, kWanted> kOptional{Cast<Engine, T>::kOptional...};
    for (size_t index = 0; index != kWanted; index++) {
      if (kOptional[index] && Engine::isUndefined(this->env(), values[index])) continue;
      auto convert = [&] { return Engine::coerce(this->env(), values[index], kCoercions[index]); };
      if (auto failure = Engine::run(this->env(), convert, values[index])) return failure;
    }
    return std::nullopt;
  }
};

// One step that can run JavaScript. It returns its result, or an empty handle if it failed.
template <class Engine, class Step>
struct Operation : SourceTraits<Engine, 1, true> {
  typename Engine::Env environment;
  Step step;

  typename Engine::Env env() const { return environment; }
  static std::string name(size_t) { return "The result"; }
  template <class Parameters, size_t kWanted>
  std::optional<Failure<Engine>> load(Parameters, std::array<typename Engine::Value, kWanted>& values) {
    typename Engine::Value result{};
    auto failure = Engine::run(environment, step, result);
    values.fill(result);
    return failure;
  }
};

template <class Engine, class Step>
auto operation(typename Engine::Env env, Step step) {
  return Attempt<Operation<Engine, Step>>({{}, env, std::move(step)});
}

// A property's name: a JavaScript value, UTF-8 text or an index.
template <class Engine>
class Key {
 public:
  Key(const char* text) : text_(text) {}
  template <class T>
  Key(T key) {
    if constexpr (std::is_integral_v<T>) {
      index_ = static_cast<double>(key);
    } else {
      value_ = key;
    }
  }

  typename Engine::Value in(typename Engine::Env env) const {
    if (text_) return Engine::makeString(env, text_);
    return index_ ? Engine::makeNumber(env, *index_) : Engine::orUndefined(env, value_);
  }

 private:
  const char* text_ = nullptr;
  std::optional<double> index_;
  typename Engine::Value value_{};
};

template <class Engine>
bool require(typename Engine::Env env, bool condition, const char* message) {
  if (!condition) Failure<Engine>(env, Cause::kType, message).raise();
  return condition;
}

}  // namespace stanchion::detail

#endif  // STANCHION_DETAIL_SOURCES_H_

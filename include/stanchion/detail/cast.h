// The parameter types that onVal accepts on every engine. No cast runs JavaScript.
#ifndef STANCHION_DETAIL_CAST_H_
#define STANCHION_DETAIL_CAST_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

namespace stanchion {

// An integer parameter with bounds of its own, both inclusive.
template <class T, T kLowest, T kHighest>
struct InRange {
  static_assert(std::is_integral_v<T> && kLowest <= kHighest, "InRange needs an integer type and ordered bounds.");
  T value = kLowest;
  operator T() const { return value; }
};

namespace detail {

// What implicitCast does to a value before it is checked.
enum class Coercion { kNone, kBoolean, kNumber, kString, kObject };

// A specialisation has read(env, value, out), which says whether the value fits, and expected() for the message.
template <class Engine, class T, class = void>
struct Cast {
  static_assert(sizeof(Engine) == 0, "onVal cannot check a parameter of this type. See docs/safe-bindings.md.");
};

template <Coercion kWanted, bool kHasRange = false>
struct CastTraits {
  static constexpr Coercion kCoercion = kWanted;
  static constexpr bool kRanged = kHasRange;
  static constexpr bool kOptional = false;
};

template <class Engine>
struct Cast<Engine, bool> : CastTraits<Coercion::kBoolean> {
  static bool read(typename Engine::Env env, typename Engine::Value value, bool& out) {
    return Engine::readBoolean(env, value, out);
  }
  static std::string expected() { return "a boolean"; }
};

template <class Engine>
struct Cast<Engine, double> : CastTraits<Coercion::kNumber> {
  static bool read(typename Engine::Env env, typename Engine::Value value, double& out) {
    return Engine::readNumber(env, value, out);
  }
  static std::string expected() { return "a number"; }
};

template <class Engine>
struct Cast<Engine, std::string> : CastTraits<Coercion::kString> {
  static bool read(typename Engine::Env env, typename Engine::Value value, std::string& out) {
    return Engine::readString(env, value, out);
  }
  static std::string expected() { return "a string"; }
};

template <class Engine, class T, T kLowest, T kHighest>
struct Cast<Engine, InRange<T, kLowest, kHighest>> : CastTraits<Coercion::kNumber, true> {
  static bool read(typename Engine::Env env, typename Engine::Value value, InRange<T, kLowest, kHighest>& out) {
    double number;
    if (Engine::readNumber(env, value, number)) {
      // Past 2^53 a Number has already lost digits, and the bounds themselves would round.
      constexpr double kSafe = 9007199254740991.0;
      constexpr double kLow = std::max<double>(static_cast<double>(kLowest), -kSafe);
      constexpr double kHigh = std::min<double>(static_cast<double>(kHighest), kSafe);
      if (!(number >= kLow && number <= kHigh)) return false;
      out.value = static_cast<T>(number);
      return static_cast<double>(out.value) == number;
    }
    std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t> wide;
    if (!Engine::readBigInt(env, value, wide) || std::clamp<decltype(wide)>(wide, kLowest, kHighest) != wide) {
      return false;
    }
    out.value = static_cast<T>(wide);
    return true;
  }
  static std::string expected() {
    const char* note = static_cast<double>(kHighest) > 9007199254740991.0 ? " (a bigint past 2^53 - 1)" : "";
    return "an integer from " + std::to_string(+kLowest) + " to " + std::to_string(+kHighest) + note;
  }
};

// The parentheses keep the min and max macros of <windows.h> out.
template <class T>
using WholeRange = InRange<T, (std::numeric_limits<T>::min)(), (std::numeric_limits<T>::max)()>;

template <class Engine, class T>
struct Cast<Engine, T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>>
    : Cast<Engine, WholeRange<T>> {
  static bool read(typename Engine::Env env, typename Engine::Value value, T& out) {
    WholeRange<T> checked;
    if (!Cast<Engine, WholeRange<T>>::read(env, value, checked)) return false;
    out = checked;
    return true;
  }
};

template <class Engine, class T>
struct Cast<Engine, std::optional<T>> : Cast<Engine, T> {
  static constexpr bool kOptional = true;
  static bool read(typename Engine::Env env, typename Engine::Value value, std::optional<T>& out) {
    return Engine::isUndefined(env, value) || Cast<Engine, T>::read(env, value, out.emplace());
  }
  static std::string expected() { return Cast<Engine, T>::expected() + " or undefined"; }
};

// Its address tells T from every other class, in this addon and in others. Not const, so no linker folds two of them.
template <class T>
struct ClassTag {
  static inline char tag = 0;
};

// A pointer parameter takes only an object that wrap() tied to a T, and is never null.
template <class Engine, class T>
struct Cast<Engine, T*, std::enable_if_t<std::is_class_v<T> && !std::is_same_v<T*, typename Engine::Value>>>
    : CastTraits<Coercion::kNone> {
  static bool read(typename Engine::Env env, typename Engine::Value value, T*& out) {
    out = static_cast<T*>(Engine::unwrap(env, value, &ClassTag<std::remove_const_t<T>>::tag));
    return out != nullptr;
  }
  static std::string expected() { return "an instance of the right native class"; }
};

}  // namespace detail
}  // namespace stanchion

#endif  // STANCHION_DETAIL_CAST_H_

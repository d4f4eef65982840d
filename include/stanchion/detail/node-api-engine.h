// What the chain needs from Node-API.
#ifndef STANCHION_DETAIL_NODE_API_ENGINE_H_
#define STANCHION_DETAIL_NODE_API_ENGINE_H_

#include <node_api.h>

#include <memory>

#include "bytes.h"
#include "sources.h"

#if NAPI_VERSION < 8
#error "Stanchion's safe bindings need NAPI_VERSION 8 or later, for type tags."
#endif

namespace stanchion::detail {

struct NodeApi {
  using Env = napi_env;
  using Value = napi_value;
  struct Call {
    napi_env env;
    napi_callback_info info;
  };

  STANCHION_INLINE static Env envOf(Call call) { return call.env; }
  STANCHION_INLINE static Env setAside(Env env) { return env; }
  static Env pickUp(Env env) { return env; }
  template <bool kThis, size_t kCount>
  STANCHION_INLINE static void loadArguments(Call call, Value* values) {
    size_t count = kCount - kThis;
    // This fails only for a null env or info, which Node never passes to a binding.
    napi_get_cb_info(call.env, call.info, &count, values + kThis, kThis ? values : nullptr, nullptr);
  }

  // Calls a Node-API function whose last parameter receives a value. Gives null if it fails.
  template <class Function, class... A>
  static Value make(Function function, Env env, A... arguments) {
    Value result;
    return function(env, arguments..., &result) == napi_ok ? result : nullptr;
  }
  // The same for one that answers with a bool, which becomes a JavaScript boolean.
  template <class Function, class... A>
  static Value ask(Function function, Env env, A... arguments) {
    bool answer;
    return function(env, arguments..., &answer) == napi_ok ? make(napi_get_boolean, env, answer) : nullptr;
  }
  template <class Function>
  STANCHION_INLINE static bool is(Function function, Env env, Value value) {
    bool answer;
    return function(env, value, &answer) == napi_ok && answer;
  }
  STANCHION_INLINE static bool hasType(Env env, Value value, napi_valuetype wanted) {
    napi_valuetype type;
    return napi_typeof(env, value, &type) == napi_ok && type == wanted;
  }
  static bool isObject(Env env, Value value) {
    return hasType(env, value, napi_object) || hasType(env, value, napi_function);
  }
  static bool isThrowing(Env env) {
    bool pending;
    return napi_is_exception_pending(env, &pending) == napi_ok && pending;
  }

  static Value undefined(Env env) { return make(napi_get_undefined, env); }
  static Value orUndefined(Env env, Value value) { return value ? value : undefined(env); }
  static Value makeNumber(Env env, double number) { return make(napi_create_double, env, number); }
  static Value makeString(Env env, const char* text) {
    return make(napi_create_string_utf8, env, text, NAPI_AUTO_LENGTH);
  }
  static Value makeError(Env env, Cause cause, const char* code, const std::string& message) {
    return make(cause == Cause::kRange ? napi_create_range_error : napi_create_type_error, env, makeString(env, code),
                makeString(env, message.c_str()));
  }
  static void raise(Env env, Value error) { napi_throw(env, error); }

  static bool isUndefined(Env env, Value value) { return hasType(env, value, napi_undefined); }
  static bool isNumeric(Env env, Value value) {
    return hasType(env, value, napi_number) || hasType(env, value, napi_bigint);
  }
  STANCHION_INLINE static bool readBoolean(Env env, Value value, bool& out) {
    return napi_get_value_bool(env, value, &out) == napi_ok;
  }
  STANCHION_INLINE static bool readNumber(Env env, Value value, double& out) {
    return napi_get_value_double(env, value, &out) == napi_ok;
  }
  static bool readBigInt(Env env, Value value, int64_t& out) {
    bool lossless;
    return napi_get_value_bigint_int64(env, value, &out, &lossless) == napi_ok && lossless;
  }
  static bool readBigInt(Env env, Value value, uint64_t& out) {
    bool lossless;
    return napi_get_value_bigint_uint64(env, value, &out, &lossless) == napi_ok && lossless;
  }
  static bool readString(Env env, Value value, std::string& out) {
    size_t length;
    if (napi_get_value_string_utf8(env, value, nullptr, 0, &length) != napi_ok) return false;
    out.resize(length);
    return napi_get_value_string_utf8(env, value, out.data(), length + 1, &length) == napi_ok;
  }

  static Value coerce(Env env, Value value, Coercion coercion) {
    if (coercion == Coercion::kBoolean) return make(napi_coerce_to_bool, env, value);
    if (coercion == Coercion::kString) return make(napi_coerce_to_string, env, value);
    if (coercion == Coercion::kObject) return make(napi_coerce_to_object, env, value);
    if (coercion == Coercion::kNone || hasType(env, value, napi_bigint)) return value;
    return make(napi_coerce_to_number, env, value);
  }

  template <class Step>
  static std::optional<Failure<NodeApi>> run(Env env, Step& step, Value& result) {
    // An exception from before is not this step's to catch.
    if (isThrowing(env)) return Failure<NodeApi>(env, Cause::kType, "JavaScript cannot run here.");
    result = step();
    if (result) return std::nullopt;
    const Value thrown = isThrowing(env) ? make(napi_get_and_clear_last_exception, env) : nullptr;
    // Node-API cannot be asked about termination, but it then refuses every call that could run JavaScript.
    if (!make(napi_coerce_to_bool, env, undefined(env))) {
      return Failure<NodeApi>(env, Cause::kTerminated, "JavaScript is being terminated.");
    }
    if (thrown) return Failure<NodeApi>(env, Cause::kException, "JavaScript threw.", thrown);
    return Failure<NodeApi>(env, Cause::kType, "The operation does not apply to this value.");
  }

  static bool hasMemory(Env env, Value value) {
    return is(napi_is_buffer, env, value) || is(napi_is_arraybuffer, env, value) || is(napi_is_dataview, env, value);
  }
  static Span memoryOf(Env env, Value value) {
    void* data = nullptr;
    size_t size = 0;
    const napi_status status = is(napi_is_dataview, env, value)
                                   ? napi_get_dataview_info(env, value, &size, &data, nullptr, nullptr)
                               : is(napi_is_buffer, env, value) ? napi_get_buffer_info(env, value, &data, &size)
                                                                : napi_get_arraybuffer_info(env, value, &data, &size);
    return Span(status == napi_ok ? data : nullptr, size);
  }
  // Node-API refuses to run JavaScript while an exception is pending, so one is kept pending.
  class NoJavaScript {
   public:
    explicit NoJavaScript(Env env) : env_(env), threw_(napi_throw(env, undefined(env)) == napi_ok) {}
    NoJavaScript(const NoJavaScript&) = delete;
    ~NoJavaScript() {
      if (threw_) make(napi_get_and_clear_last_exception, env_);
    }

   private:
    Env env_;
    bool threw_;
  };

  static napi_type_tag typeTag(const void* tag) { return {0x7374616e6368696f, reinterpret_cast<uintptr_t>(tag)}; }
  static void* unwrap(Env env, Value value, const void* tag) {
    const napi_type_tag wanted = typeTag(tag);
    bool tagged;
    void* instance;
    if (!isObject(env, value) || napi_check_object_type_tag(env, value, &wanted, &tagged) != napi_ok) return nullptr;
    return tagged && napi_unwrap(env, value, &instance) == napi_ok ? instance : nullptr;
  }
};

template <>
struct Cast<NodeApi, napi_value> : CastTraits<Coercion::kNone> {
  static bool read(napi_env, napi_value value, napi_value& out) { return out = value, true; }
  static std::string expected() { return "any value"; }
};

// A napi_value whose type was checked. Only a chain can fill one.
template <class Kind>
class Checked {
 public:
  operator napi_value() const { return value_; }

 private:
  friend struct Cast<NodeApi, Checked>;
  napi_value value_ = nullptr;
};

template <class Kind>
struct Cast<NodeApi, Checked<Kind>> : Kind {
  STANCHION_INLINE static bool read(napi_env env, napi_value value, Checked<Kind>& out) {
    return Kind::fits(env, value) && (out.value_ = value, true);
  }
};

#define STANCHION_NODE_API_KIND(Name, coercion, test, description)                              \
  struct Name##Kind : CastTraits<Coercion::coercion> {                                          \
    STANCHION_INLINE static bool fits(napi_env env, napi_value value) { return NodeApi::test; } \
    static std::string expected() { return description; }                                       \
  };
STANCHION_NODE_API_KIND(Object, kObject, isObject(env, value), "an object")
STANCHION_NODE_API_KIND(Array, kNone, is(napi_is_array, env, value), "an array")
STANCHION_NODE_API_KIND(Function, kNone, hasType(env, value, napi_function), "a function")
STANCHION_NODE_API_KIND(String, kString, hasType(env, value, napi_string), "a string")
STANCHION_NODE_API_KIND(Number, kNumber, hasType(env, value, napi_number), "a number")
STANCHION_NODE_API_KIND(BigInt, kNone, hasType(env, value, napi_bigint), "a bigint")
STANCHION_NODE_API_KIND(Symbol, kNone, hasType(env, value, napi_symbol), "a symbol")
STANCHION_NODE_API_KIND(Date, kNone, is(napi_is_date, env, value), "a Date")
STANCHION_NODE_API_KIND(Promise, kNone, is(napi_is_promise, env, value), "a Promise")
#undef STANCHION_NODE_API_KIND

}  // namespace stanchion::detail

#endif  // STANCHION_DETAIL_NODE_API_ENGINE_H_

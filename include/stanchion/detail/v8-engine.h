// What the chain needs from V8.
#ifndef STANCHION_DETAIL_V8_ENGINE_H_
#define STANCHION_DETAIL_V8_ENGINE_H_

#include <node.h>

#include <cstdio>
#include <memory>

#include "bytes.h"
#include "sources.h"

namespace stanchion::detail {

struct V8 {
  using Env = v8::Isolate*;
  using Value = v8::Local<v8::Value>;
  using Call = const v8::FunctionCallbackInfo<v8::Value>*;

  STANCHION_INLINE static Env envOf(Call call) { return call->GetIsolate(); }
  // V8 can find the isolate again after a failure, so the path that succeeds need not load it.
  STANCHION_INLINE static Env setAside(Env) { return nullptr; }
  static Env pickUp(Env) { return v8::Isolate::GetCurrent(); }
  template <bool kThis, size_t kCount>
  STANCHION_INLINE static void loadArguments(Call call, Value* values) {
    if constexpr (kThis) values[0] = call->This();
    for (size_t index = kThis; index != kCount; index++) values[index] = (*call)[static_cast<int>(index - kThis)];
  }

  static Value undefined(Env env) { return v8::Undefined(env); }
  static Value orUndefined(Env env, Value value) { return value.IsEmpty() ? undefined(env) : value; }
  static Value makeNumber(Env env, double number) { return v8::Number::New(env, number); }
  static v8::Local<v8::String> makeString(Env env, const char* text) {
    return v8::String::NewFromUtf8(env, text).FromMaybe(v8::String::Empty(env));
  }
  static Value makeError(Env env, Cause cause, const char* code, const std::string& message) {
    const auto text = makeString(env, message.c_str());
    const Value error = cause == Cause::kRange ? v8::Exception::RangeError(text) : v8::Exception::TypeError(text);
    const auto context = env->GetCurrentContext();
    error.As<v8::Object>()->CreateDataProperty(context, makeString(env, "code"), makeString(env, code)).IsJust();
    return error;
  }
  static void raise(Env env, Value error) { env->ThrowException(error); }

  static bool isUndefined(Env, Value value) { return value->IsUndefined(); }
  static bool isNumeric(Env, Value value) { return value->IsNumber() || value->IsBigInt(); }
  STANCHION_INLINE static bool readBoolean(Env, Value value, bool& out) {
    return value->IsBoolean() && (out = value.As<v8::Boolean>()->Value(), true);
  }
  STANCHION_INLINE static bool readNumber(Env, Value value, double& out) {
    return value->IsNumber() && (out = value.As<v8::Number>()->Value(), true);
  }
  template <class T>
  static bool readBigInt(Env, Value value, T& out) {
    if (!value->IsBigInt()) return false;
    bool lossless = false;
    const auto bigint = value.As<v8::BigInt>();
    out = std::is_signed_v<T> ? T(bigint->Int64Value(&lossless)) : T(bigint->Uint64Value(&lossless));
    return lossless;
  }
  static bool readString(Env env, Value value, std::string& out) {
    if (!value->IsString()) return false;
    const v8::String::Utf8Value text(env, value);
    if (*text) out.assign(*text, text.length());
    return *text != nullptr;
  }

  template <class T>
  static Value orEmpty(v8::MaybeLocal<T> maybe) {
    return maybe.FromMaybe(v8::Local<T>());
  }
  static Value orEmpty(Env env, v8::Maybe<bool> maybe) {
    return maybe.IsJust() ? Value(v8::Boolean::New(env, maybe.FromMaybe(false))) : Value();
  }
  static Value coerce(Env env, Value value, Coercion coercion) {
    if (coercion == Coercion::kBoolean) return value->ToBoolean(env);
    if (coercion == Coercion::kString) return orEmpty(value->ToString(env->GetCurrentContext()));
    if (coercion == Coercion::kObject) return orEmpty(value->ToObject(env->GetCurrentContext()));
    if (coercion == Coercion::kNone || value->IsBigInt()) return value;
    return orEmpty(value->ToNumber(env->GetCurrentContext()));
  }

  template <class Step>
  static std::optional<Failure<V8>> run(Env env, Step& step, Value& result) {
    v8::TryCatch caught(env);
    result = step();
    if (!result.IsEmpty()) return std::nullopt;
    if (caught.HasTerminated() || env->IsExecutionTerminating()) {
      // No ReThrow(): the termination outlives the TryCatch by itself, and on Node 20 rethrowing makes it catchable.
      return Failure<V8>(env, Cause::kTerminated, "JavaScript is being terminated.");
    }
    if (caught.HasCaught()) return Failure<V8>(env, Cause::kException, "JavaScript threw.", caught.Exception());
    return Failure<V8>(env, Cause::kType, "The operation does not apply to this value.");
  }

  static bool hasMemory(Env, Value value) { return value->IsArrayBufferView() || value->IsArrayBuffer(); }
  static Span memoryOf(Env, Value value) {
    if (value.IsEmpty()) return Span(nullptr, 0);
    if (value->IsArrayBuffer()) {
      return Span(value.As<v8::ArrayBuffer>()->Data(), value.As<v8::ArrayBuffer>()->ByteLength());
    }
    const auto view = value.As<v8::ArrayBufferView>();
    const size_t size = view->ByteLength();
    return Span(size ? static_cast<char*>(view->Buffer()->Data()) + view->ByteOffset() : nullptr, size);
  }
  struct NoJavaScript {
    using Scope = v8::Isolate::DisallowJavascriptExecutionScope;
    explicit NoJavaScript(Env env) : scope(env ? env : v8::Isolate::GetCurrent(), Scope::THROW_ON_FAILURE) {}
    Scope scope;
  };

  // A private symbol, because JavaScript cannot read, copy or inherit one, and other addons own the internal fields.
  static v8::Local<v8::Private> slotOf(Env env, const void* tag) {
    char name[40];
    std::snprintf(name, sizeof name, "stanchion:%p", tag);
    return v8::Private::ForApi(env, makeString(env, name));
  }
  static void* unwrap(Env env, Value value, const void* tag) {
    if (!value->IsObject()) return nullptr;
    const Value address = orEmpty(value.As<v8::Object>()->GetPrivate(env->GetCurrentContext(), slotOf(env, tag)));
    if (address.IsEmpty() || !address->IsBigInt()) return nullptr;
    return reinterpret_cast<void*>(static_cast<uintptr_t>(address.As<v8::BigInt>()->Uint64Value()));
  }
};

// Owns a wrapped instance until its object is collected or its thread ends.
template <class T>
class V8Owner {
 public:
  V8Owner(v8::Isolate* isolate, v8::Local<v8::Object> object, std::unique_ptr<T> instance)
      : isolate_(isolate), object_(isolate, object), instance_(std::move(instance)) {
    object_.SetWeak(this, collected, v8::WeakCallbackType::kParameter);
    node::AddEnvironmentCleanupHook(isolate, release, this);
  }

 private:
  static void release(void* owner) { delete static_cast<V8Owner*>(owner); }
  static void collected(const v8::WeakCallbackInfo<V8Owner>& info) {
    V8Owner* owner = info.GetParameter();
    node::RemoveEnvironmentCleanupHook(owner->isolate_, release, owner);
    release(owner);
  }

  v8::Isolate* isolate_;
  v8::Global<v8::Object> object_;
  std::unique_ptr<T> instance_;
};

template <>
struct Cast<V8, v8::Local<v8::Value>> : CastTraits<Coercion::kNone> {
  static bool read(V8::Env, V8::Value value, V8::Value& out) { return out = value, true; }
  static std::string expected() { return "any value"; }
};

#define STANCHION_V8_CAST(Type, coercion, description)                                      \
  template <>                                                                               \
  struct Cast<V8, v8::Local<v8::Type>> : CastTraits<Coercion::coercion> {                   \
    STANCHION_INLINE static bool read(V8::Env, V8::Value value, v8::Local<v8::Type>& out) { \
      return value->Is##Type() && (out = value.As<v8::Type>(), true);                       \
    }                                                                                       \
    static std::string expected() { return description; }                                   \
  };
STANCHION_V8_CAST(Boolean, kBoolean, "a boolean")
STANCHION_V8_CAST(Number, kNumber, "a number")
STANCHION_V8_CAST(Int32, kNumber, "a 32-bit integer")
STANCHION_V8_CAST(Uint32, kNumber, "an unsigned 32-bit integer")
STANCHION_V8_CAST(BigInt, kNone, "a bigint")
STANCHION_V8_CAST(String, kString, "a string")
STANCHION_V8_CAST(Symbol, kNone, "a symbol")
STANCHION_V8_CAST(Name, kNone, "a string or a symbol")
STANCHION_V8_CAST(Object, kObject, "an object")
STANCHION_V8_CAST(Array, kNone, "an array")
STANCHION_V8_CAST(Function, kNone, "a function")
STANCHION_V8_CAST(Date, kNone, "a Date")
STANCHION_V8_CAST(RegExp, kNone, "a RegExp")
STANCHION_V8_CAST(Promise, kNone, "a Promise")
STANCHION_V8_CAST(Map, kNone, "a Map")
STANCHION_V8_CAST(Set, kNone, "a Set")
STANCHION_V8_CAST(External, kNone, "an external value")
STANCHION_V8_CAST(ArrayBuffer, kNone, "an ArrayBuffer")
STANCHION_V8_CAST(SharedArrayBuffer, kNone, "a SharedArrayBuffer")
STANCHION_V8_CAST(ArrayBufferView, kNone, "a Buffer, typed array or DataView")
STANCHION_V8_CAST(TypedArray, kNone, "a typed array")
STANCHION_V8_CAST(DataView, kNone, "a DataView")
STANCHION_V8_CAST(Uint8Array, kNone, "a Uint8Array")
STANCHION_V8_CAST(Uint8ClampedArray, kNone, "a Uint8ClampedArray")
STANCHION_V8_CAST(Int8Array, kNone, "an Int8Array")
STANCHION_V8_CAST(Uint16Array, kNone, "a Uint16Array")
STANCHION_V8_CAST(Int16Array, kNone, "an Int16Array")
STANCHION_V8_CAST(Uint32Array, kNone, "a Uint32Array")
STANCHION_V8_CAST(Int32Array, kNone, "an Int32Array")
STANCHION_V8_CAST(Float32Array, kNone, "a Float32Array")
STANCHION_V8_CAST(Float64Array, kNone, "a Float64Array")
STANCHION_V8_CAST(BigInt64Array, kNone, "a BigInt64Array")
STANCHION_V8_CAST(BigUint64Array, kNone, "a BigUint64Array")
#undef STANCHION_V8_CAST

}  // namespace stanchion::detail

#endif  // STANCHION_DETAIL_V8_ENGINE_H_

// Safe bindings over V8, for C++17 or later. The reference is docs/safe-bindings.md.
//
//   void Repeat(const v8::FunctionCallbackInfo<v8::Value>& info) {
//     stanchion::With(info)
//         .onVal([&](v8::Local<v8::Function> callback, uint16_t times) { ... })
//         .onFail([](const stanchion::Failure& failure) { failure.raise(); });  // or just .orThrow()
//   }
#ifndef STANCHION_V8_H_
#define STANCHION_V8_H_

#include "detail/v8-engine.h"

namespace stanchion {
inline namespace over_v8 {

using Failure = detail::Failure<detail::V8>;
using Bytes = detail::Bytes<detail::V8>;
using Key = detail::Key<detail::V8>;

// Checks a call's arguments against the parameter types of onVal.
STANCHION_INLINE auto With(const v8::FunctionCallbackInfo<v8::Value>& info) {
  return detail::Attempt<detail::Arguments<detail::V8, false>>({{}, &info});
}

// The same, with the receiver as the first parameter.
STANCHION_INLINE auto WithThis(const v8::FunctionCallbackInfo<v8::Value>& info) {
  return detail::Attempt<detail::Arguments<detail::V8, true>>({{}, &info});
}

template <class... T>
STANCHION_INLINE auto With(v8::Isolate* isolate, v8::Local<T>... values) {
  return detail::Attempt<detail::Given<detail::V8, sizeof...(T)>>({{}, isolate, {values...}});
}

// Converts the values to the parameter types of onVal as JavaScript would, then checks them.
template <class... T>
auto implicitCast(v8::Isolate* isolate, v8::Local<T>... values) {
  return detail::Attempt<detail::Coerced<detail::V8, sizeof...(T)>>({{{}, isolate, {values...}}});
}

// Throws a TypeError unless the condition holds, and returns the condition.
[[nodiscard]] inline bool require(v8::Isolate* isolate, bool condition, const char* message) {
  return detail::require<detail::V8>(isolate, condition, message);
}

// Brings any V8 call into a chain. The step takes no arguments and returns a MaybeLocal.
template <class Step>
auto attempt(v8::Isolate* isolate, Step step) {
  return detail::operation<detail::V8>(isolate, [step]() mutable { return detail::V8::orEmpty(step()); });
}

inline auto toString(v8::Isolate* isolate, v8::Local<v8::Value> value) {
  return attempt(isolate, [=] { return value->ToString(isolate->GetCurrentContext()); });
}

inline auto get(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key) {
  return attempt(isolate, [=] { return object->Get(isolate->GetCurrentContext(), key.in(isolate)); });
}

inline auto set(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key, v8::Local<v8::Value> value) {
  return detail::operation<detail::V8>(isolate, [=] {
    return detail::V8::orEmpty(isolate, object->Set(isolate->GetCurrentContext(), key.in(isolate), value));
  });
}

inline auto remove(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key) {
  return detail::operation<detail::V8>(isolate, [=] {
    return detail::V8::orEmpty(isolate, object->Delete(isolate->GetCurrentContext(), key.in(isolate)));
  });
}

inline auto has(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key) {
  return detail::operation<detail::V8>(isolate, [=] {
    return detail::V8::orEmpty(isolate, object->Has(isolate->GetCurrentContext(), key.in(isolate)));
  });
}

}  // namespace over_v8

namespace detail {

// Some of V8's property calls take only a string or a symbol.
template <class Step>
auto withName(v8::Isolate* isolate, Key<V8> key, Step step) {
  return operation<V8>(isolate, [=] {
    V8::Value name = key.in(isolate);
    if (!name->IsName()) name = V8::coerce(isolate, name, Coercion::kString);
    return name.IsEmpty() ? name : step(isolate->GetCurrentContext(), name.As<v8::Name>());
  });
}

}  // namespace detail

inline namespace over_v8 {

// Makes an own data property and calls no setter. Its value is false if the object refuses.
inline auto define(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key, v8::Local<v8::Value> value) {
  return detail::withName(isolate, key, [=](v8::Local<v8::Context> context, v8::Local<v8::Name> name) {
    return detail::V8::orEmpty(isolate, object->CreateDataProperty(context, name, value));
  });
}

inline auto hasOwn(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key) {
  return detail::withName(isolate, key, [=](v8::Local<v8::Context> context, v8::Local<v8::Name> name) {
    return detail::V8::orEmpty(isolate, object->HasOwnProperty(context, name));
  });
}

inline auto descriptor(v8::Isolate* isolate, v8::Local<v8::Object> object, Key key) {
  return detail::withName(isolate, key, [=](v8::Local<v8::Context> context, v8::Local<v8::Name> name) {
    return detail::V8::orEmpty(object->GetOwnPropertyDescriptor(context, name));
  });
}

// The names that for...in visits.
inline auto propertyNames(v8::Isolate* isolate, v8::Local<v8::Object> object) {
  return attempt(isolate, [=] {
    return object->GetPropertyNames(isolate->GetCurrentContext(), v8::KeyCollectionMode::kIncludePrototypes,
                                    v8::PropertyFilter(v8::ONLY_ENUMERABLE | v8::SKIP_SYMBOLS),
                                    v8::IndexFilter::kIncludeIndices, v8::KeyConversionMode::kConvertToString);
  });
}

// The names that Object.keys gives.
inline auto ownPropertyNames(v8::Isolate* isolate, v8::Local<v8::Object> object) {
  return attempt(isolate, [=] {
    return object->GetOwnPropertyNames(isolate->GetCurrentContext(),
                                       v8::PropertyFilter(v8::ONLY_ENUMERABLE | v8::SKIP_SYMBOLS),
                                       v8::KeyConversionMode::kConvertToString);
  });
}

template <class... T>
auto call(v8::Isolate* isolate, v8::Local<v8::Function> function, v8::Local<v8::Value> receiver,
          v8::Local<T>... arguments) {
  return attempt(isolate, [=] {
    std::array<v8::Local<v8::Value>, sizeof...(T)> list{arguments...};
    return function->Call(isolate->GetCurrentContext(), receiver, sizeof...(T), list.data());
  });
}

// Ties an instance to an object, for `T*` parameters. It fails if the object already has a T.
template <class T>
auto wrap(v8::Isolate* isolate, v8::Local<v8::Object> object, std::unique_ptr<T> instance) {
  return detail::operation<detail::V8>(isolate, [=, instance = std::move(instance)]() mutable -> v8::Local<v8::Value> {
    const void* tag = &detail::ClassTag<T>::tag;
    if (!instance || detail::V8::unwrap(isolate, object, tag)) return {};
    const auto address = v8::BigInt::NewFromUnsigned(isolate, reinterpret_cast<uintptr_t>(instance.get()));
    const auto slot = detail::V8::slotOf(isolate, tag);
    if (!object->SetPrivate(isolate->GetCurrentContext(), slot, address).FromMaybe(false)) return {};
    new detail::V8Owner<T>(isolate, object, std::move(instance));
    return object;
  });
}

}  // namespace over_v8
}  // namespace stanchion

#endif  // STANCHION_V8_H_

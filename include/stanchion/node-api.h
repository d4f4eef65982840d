// Safe bindings over Node-API, for C++17 or later. The reference is docs/safe-bindings.md.
//
//   napi_value Repeat(napi_env env, napi_callback_info info) {
//     return stanchion::With(env, info)
//         .onVal([&](stanchion::Function callback, uint16_t times) -> napi_value { ... })
//         .orThrow();
//   }
#ifndef STANCHION_NODE_API_H_
#define STANCHION_NODE_API_H_

#include "detail/node-api-engine.h"

namespace stanchion {
inline namespace over_node_api {

using Failure = detail::Failure<detail::NodeApi>;
using Bytes = detail::Bytes<detail::NodeApi>;
using Key = detail::Key<detail::NodeApi>;
using Object = detail::Checked<detail::ObjectKind>;
using Array = detail::Checked<detail::ArrayKind>;
using Function = detail::Checked<detail::FunctionKind>;
using String = detail::Checked<detail::StringKind>;
using Number = detail::Checked<detail::NumberKind>;
using BigInt = detail::Checked<detail::BigIntKind>;
using Symbol = detail::Checked<detail::SymbolKind>;
using Date = detail::Checked<detail::DateKind>;
using Promise = detail::Checked<detail::PromiseKind>;

// Checks a call's arguments against the parameter types of onVal.
STANCHION_INLINE auto With(napi_env env, napi_callback_info info) {
  return detail::Attempt<detail::Arguments<detail::NodeApi, false>>({{}, {env, info}});
}

// The same, with the receiver as the first parameter.
STANCHION_INLINE auto WithThis(napi_env env, napi_callback_info info) {
  return detail::Attempt<detail::Arguments<detail::NodeApi, true>>({{}, {env, info}});
}

template <class... T>
STANCHION_INLINE auto With(napi_env env, napi_value first, T... more) {
  return detail::Attempt<detail::Given<detail::NodeApi, 1 + sizeof...(T)>>({{}, env, {first, more...}});
}

// Converts the values to the parameter types of onVal as JavaScript would, then checks them.
template <class... T>
auto implicitCast(napi_env env, T... values) {
  return detail::Attempt<detail::Coerced<detail::NodeApi, sizeof...(T)>>({{{}, env, {values...}}});
}

// Throws a TypeError unless the condition holds, and returns the condition.
[[nodiscard]] inline bool require(napi_env env, bool condition, const char* message) {
  return detail::require<detail::NodeApi>(env, condition, message);
}

// Brings any Node-API call into a chain. The step takes a napi_value* for its result and returns a napi_status.
template <class Step>
auto attempt(napi_env env, Step step) {
  return detail::operation<detail::NodeApi>(env, [=]() mutable {
    napi_value result = nullptr;
    return step(&result) == napi_ok ? detail::NodeApi::orUndefined(env, result) : nullptr;
  });
}

inline auto toString(napi_env env, napi_value value) {
  return attempt(env, [=](napi_value* result) { return napi_coerce_to_string(env, value, result); });
}

inline auto get(napi_env env, napi_value object, Key key) {
  return attempt(env, [=](napi_value* result) { return napi_get_property(env, object, key.in(env), result); });
}

inline auto set(napi_env env, napi_value object, Key key, napi_value value) {
  return attempt(env, [=](napi_value* result) {
    const napi_status status = napi_set_property(env, object, key.in(env), value);
    return status == napi_ok ? napi_get_boolean(env, true, result) : status;
  });
}

inline auto remove(napi_env env, napi_value object, Key key) {
  return detail::operation<detail::NodeApi>(
      env, [=] { return detail::NodeApi::ask(napi_delete_property, env, object, key.in(env)); });
}

inline auto has(napi_env env, napi_value object, Key key) {
  return detail::operation<detail::NodeApi>(
      env, [=] { return detail::NodeApi::ask(napi_has_property, env, object, key.in(env)); });
}

}  // namespace over_node_api

namespace detail {

// Some of Node-API's property calls take only a string or a symbol.
template <class Step>
auto withName(napi_env env, Key<NodeApi> key, Step step) {
  return operation<NodeApi>(env, [=] {
    napi_value name = key.in(env);
    if (!NodeApi::hasType(env, name, napi_symbol)) name = NodeApi::coerce(env, name, Coercion::kString);
    return name ? step(name) : name;
  });
}

}  // namespace detail

inline namespace over_node_api {

// Makes an own data property and calls no setter. Its value is false if the object refuses.
inline auto define(napi_env env, napi_value object, Key key, napi_value value) {
  return detail::withName(env, key, [=](napi_value name) {
    const napi_property_descriptor property{nullptr, name, nullptr, nullptr, nullptr, value, napi_default_jsproperty,
                                            nullptr};
    const bool defined = napi_define_properties(env, object, 1, &property) == napi_ok;
    return detail::NodeApi::isThrowing(env) ? nullptr : detail::NodeApi::make(napi_get_boolean, env, defined);
  });
}

inline auto hasOwn(napi_env env, napi_value object, Key key) {
  return detail::withName(
      env, key, [=](napi_value name) { return detail::NodeApi::ask(napi_has_own_property, env, object, name); });
}

// Node-API has no call for this, so it goes through the global Object.getOwnPropertyDescriptor.
inline auto descriptor(napi_env env, napi_value object, Key key) {
  return detail::withName(env, key, [=](napi_value name) {
    using Api = detail::NodeApi;
    const napi_value owner = Api::make(napi_get_named_property, env, Api::make(napi_get_global, env), "Object");
    const napi_value describe = Api::make(napi_get_named_property, env, owner, "getOwnPropertyDescriptor");
    const napi_value arguments[] = {object, name};
    return Api::make(napi_call_function, env, owner, describe, size_t{2}, +arguments);
  });
}

// The names that for...in visits.
inline auto propertyNames(napi_env env, napi_value object) {
  return attempt(env, [=](napi_value* result) { return napi_get_property_names(env, object, result); });
}

// The names that Object.keys gives.
inline auto ownPropertyNames(napi_env env, napi_value object) {
  return attempt(env, [=](napi_value* result) {
    const auto filter = napi_key_filter(napi_key_enumerable | napi_key_skip_symbols);
    return napi_get_all_property_names(env, object, napi_key_own_only, filter, napi_key_numbers_to_strings, result);
  });
}

template <class... T>
auto call(napi_env env, napi_value function, napi_value receiver, T... arguments) {
  return attempt(env, [=](napi_value* result) {
    const std::array<napi_value, sizeof...(T)> list{arguments...};
    return napi_call_function(env, receiver, function, list.size(), list.data(), result);
  });
}

// Ties an instance to an object, for `T*` parameters. It fails if the object is already wrapped or tagged.
template <class T>
auto wrap(napi_env env, napi_value object, std::unique_ptr<T> instance) {
  return detail::operation<detail::NodeApi>(env, [=, instance = std::move(instance)]() mutable -> napi_value {
    const napi_type_tag tag = detail::NodeApi::typeTag(&detail::ClassTag<T>::tag);
    const auto release = [](auto, void* owned, void*) { delete static_cast<T*>(owned); };
    if (!instance || napi_wrap(env, object, instance.get(), release, nullptr, nullptr) != napi_ok) return nullptr;
    // The tag goes on last: before the wrap, it would vouch for whatever the object already held.
    if (napi_type_tag_object(env, object, &tag) == napi_ok) return (void)instance.release(), object;
    if (napi_remove_wrap(env, object, nullptr) != napi_ok) (void)instance.release();
    return nullptr;
  });
}

}  // namespace over_node_api
}  // namespace stanchion

#endif  // STANCHION_NODE_API_H_

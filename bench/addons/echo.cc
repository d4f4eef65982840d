// A binding that returns its argument: unchecked, checked by hand, and checked by the safe API, on both engines.
#include <stanchion/v8.h>
// After node.h, which sets NAPI_VERSION.
#include <stanchion/node-api.h>

using Info = const v8::FunctionCallbackInfo<v8::Value>&;

static void v8Unchecked(Info info) { info.GetReturnValue().Set(info[0].As<v8::String>()); }

static void v8ByHand(Info info) {
  const v8::Local<v8::Value> value = info[0];
  if (!value->IsString()) {
    v8::Isolate* isolate = info.GetIsolate();
    isolate->ThrowException(v8::Exception::TypeError(v8::String::NewFromUtf8Literal(isolate, "Expected a string")));
    return;
  }
  info.GetReturnValue().Set(value.As<v8::String>());
}

static void v8Safe(Info info) {
  stanchion::With(info).onVal([&](v8::Local<v8::String> text) { info.GetReturnValue().Set(text); }).orThrow();
}

static napi_value firstArgument(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value value;
  napi_get_cb_info(env, info, &count, &value, nullptr, nullptr);
  return value;
}

static napi_value nodeApiByHand(napi_env env, napi_callback_info info) {
  const napi_value value = firstArgument(env, info);
  napi_valuetype type;
  if (napi_typeof(env, value, &type) == napi_ok && type == napi_string) return value;
  napi_throw_type_error(env, nullptr, "Expected a string");
  return nullptr;
}

static napi_value nodeApiSafe(napi_env env, napi_callback_info info) {
  return stanchion::With(env, info).onVal([](stanchion::String text) -> napi_value { return text; }).orThrow();
}

#ifdef OVER_V8
NODE_MODULE_INIT() {
  NODE_SET_METHOD(exports, "unchecked", v8Unchecked);
  NODE_SET_METHOD(exports, "byHand", v8ByHand);
  NODE_SET_METHOD(exports, "safe", v8Safe);
}
#else
NAPI_MODULE_INIT() {
  const napi_property_descriptor methods[] = {
      {"unchecked", nullptr, firstArgument, nullptr, nullptr, nullptr, napi_default, nullptr},
      {"byHand", nullptr, nodeApiByHand, nullptr, nullptr, nullptr, napi_default, nullptr},
      {"safe", nullptr, nodeApiSafe, nullptr, nullptr, nullptr, napi_default, nullptr},
  };
  return napi_define_properties(env, exports, 3, methods) == napi_ok ? exports : nullptr;
}
#endif

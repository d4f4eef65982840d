// One set of bindings, built over V8 (-DOVER_V8) or over Node-API, so that one test holds both to the same behaviour.
#ifdef OVER_V8
#include <stanchion/v8.h>
using Env = v8::Isolate*;
using Value = v8::Local<v8::Value>;
using Object = v8::Local<v8::Object>;
using Array = v8::Local<v8::Array>;
using Function = v8::Local<v8::Function>;
using Engine = stanchion::detail::V8;
#define CALL info
#define BINDING(name)                                                                \
  static Value name##Body(Env env, const v8::FunctionCallbackInfo<v8::Value>& info); \
  static void name(const v8::FunctionCallbackInfo<v8::Value>& info) {                \
    const Value result = name##Body(info.GetIsolate(), info);                        \
    if (!result.IsEmpty()) info.GetReturnValue().Set(result);                        \
  }                                                                                  \
  static Value name##Body([[maybe_unused]] Env env, [[maybe_unused]] const v8::FunctionCallbackInfo<v8::Value>& info)
#else
#include <stanchion/node-api.h>
using Env = napi_env;
using Value = napi_value;
using stanchion::Array;
using stanchion::Function;
using stanchion::Object;
using Engine = stanchion::detail::NodeApi;
#define CALL env, info
#define BINDING(name) static Value name(Env env, [[maybe_unused]] napi_callback_info info)
#endif

#include <atomic>

using stanchion::Bytes;
using stanchion::With;

static Value text(Env env, const std::string& value) { return Engine::makeString(env, value.c_str()); }
static Value same(Value value) { return value; }

BINDING(overloads) {
  return With(CALL)
      .onVal([&](bool) { return text(env, "boolean"); })
      .onVal([&](double, std::optional<std::string> unit) { return text(env, "number " + unit.value_or("alone")); })
      .onVal([&](Function) { return text(env, "function"); })
      .onVal([&](Array) { return text(env, "array"); })
      .orThrow();
}

BINDING(integers) {
  return With(CALL)
      .onVal([&](uint8_t a, int64_t b, uint64_t c, stanchion::InRange<int, 4, 31> d) {
        return text(env,
                    std::to_string(a) + " " + std::to_string(b) + " " + std::to_string(c) + " " + std::to_string(d));
      })
      .orThrow();
}

BINDING(convert) {
  STANCHION_TRY(Value, value, With(CALL), Value());
  return stanchion::implicitCast(env, value, value)
      .onVal([&](std::string words, int32_t number) { return text(env, words + " " + std::to_string(number)); })
      .orThrow();
}

BINDING(property) {
  return With(CALL)
      .onVal([&](std::string name, Object object, Value key, Value value) {
        if (name == "get") return stanchion::get(env, object, key).onVal(same).orThrow();
        if (name == "set") return stanchion::set(env, object, key, value).onVal(same).orThrow();
        if (name == "define") return stanchion::define(env, object, key, value).onVal(same).orThrow();
        if (name == "remove") return stanchion::remove(env, object, key).onVal(same).orThrow();
        if (name == "has") return stanchion::has(env, object, key).onVal(same).orThrow();
        if (name == "hasOwn") return stanchion::hasOwn(env, object, key).onVal(same).orThrow();
        if (name == "descriptor") return stanchion::descriptor(env, object, key).onVal(same).orThrow();
        if (name == "propertyNames") return stanchion::propertyNames(env, object).onVal(same).orThrow();
        if (name == "ownPropertyNames") return stanchion::ownPropertyNames(env, object).onVal(same).orThrow();
        if (name == "first") return stanchion::get(env, object, 0).onVal(same).orThrow();
        return stanchion::toString(env, object).onVal(same).orThrow();
      })
      .orThrow();
}

// Returns the failure in place of throwing it.
BINDING(recover) {
  STANCHION_TRY(Object, object, With(CALL), Value());
  return stanchion::get(env, object, "size").onVal([&](double) { return text(env, "fine"); }).onFail(same);
}

// Takes the view, lets JavaScript run, and only then writes: the shape of a use after free.
BINDING(fill) {
  return With(CALL)
      .onVal([&](Bytes bytes, Value byte) {
        STANCHION_TRY(uint8_t, filler, stanchion::implicitCast(env, byte), Value());
        bytes.borrow([&](const stanchion::Span& span) { std::fill(span.begin(), span.end(), filler); });
        return Engine::makeNumber(env, bytes.copy().size());
      })
      .orThrow();
}

BINDING(increment) {
  return With(CALL)
      .onVal([&](Bytes bytes, size_t offset) {
        uint16_t pair;
        const bool inside = bytes.read(offset, &pair, 2) && (pair += 0x0101, bytes.write(offset, &pair, 2));
        return text(env, inside ? "inside" : "outside");
      })
      .orThrow();
}

BINDING(callWhileBorrowed) {
  return With(CALL)
      .onVal([&](Bytes bytes, Function function) {
        const bool ran = bytes.borrow([&](const stanchion::Span&) {
          return stanchion::call(env, function, function).onVal([] { return true; }).onFail([](auto&) {
            return false;
          });
        });
        return stanchion::call(env, function, function, text(env, ran ? "ran" : "refused")).onVal(same).orThrow();
      })
      .orThrow();
}

static std::atomic<int> living;
template <int kSpecies>
struct Animal {
  Animal() { living++; }
  ~Animal() { living--; }
  std::string name = "species " + std::to_string(kSpecies);
};

BINDING(adopt) {
  return With(CALL)
      .onVal([&](Object object, bool first) {
        return first ? stanchion::wrap(env, object, std::make_unique<Animal<1>>()).onVal(same).orThrow()
                     : stanchion::wrap(env, object, std::make_unique<Animal<2>>()).onVal(same).orThrow();
      })
      .orThrow();
}

BINDING(species) {
  return stanchion::WithThis(CALL).onVal([&](const Animal<1>* animal) { return text(env, animal->name); }).orThrow();
}

BINDING(census) { return Engine::makeNumber(env, living); }

#define EACH(X) \
  X(overloads)  \
  X(integers) X(convert) X(property) X(recover) X(fill) X(increment) X(callWhileBorrowed) X(adopt) X(species) X(census)

#ifdef OVER_V8
// The same job as fill, written the usual way, to show that the hostile input does bite.
static void unsafeFill(const v8::FunctionCallbackInfo<v8::Value>& info) {
  const auto buffer = info[0].As<v8::ArrayBufferView>()->Buffer();
  void* data = buffer->Data();
  const size_t size = buffer->ByteLength();
  std::memset(data, info[1]->Int32Value(info.GetIsolate()->GetCurrentContext()).FromJust(), size);
}

NODE_MODULE_INIT() {
  (void)module, (void)context;
#define EXPORT(name) NODE_SET_METHOD(exports, #name, name);
  EACH(EXPORT) EXPORT(unsafeFill)
}
#else
NAPI_MODULE_INIT() {
#define EXPORT(name) {#name, nullptr, name, nullptr, nullptr, nullptr, napi_default_jsproperty, nullptr},
  const napi_property_descriptor all[] = {EACH(EXPORT)};
  return napi_define_properties(env, exports, std::size(all), all) == napi_ok ? exports : nullptr;
}
#endif

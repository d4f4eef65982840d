// The functions that src/host/interrupt.ts declares.
#include <dlfcn.h>
#include <fcntl.h>
#include <node.h>
#include <stanchion/v8.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <vector>

#include "callers.h"
#include "continuation-data.h"
#include "source-hooks.h"
#include "watch.h"

extern char** environ;

namespace stanchion::interrupt {
namespace {

using Call = const v8::FunctionCallbackInfo<v8::Value>&;
using Function = v8::Local<v8::Function>;

Watch& WatchOf(Call call) { return Watch::Of(call.GetIsolate()); }

v8::Local<v8::String> Name(v8::Isolate* isolate, const char* name) {
  return v8::String::NewFromUtf8(isolate, name, v8::NewStringType::kInternalized).FromMaybe(v8::String::Empty(isolate));
}

void Start(Call call) {
  With(call)
      .onVal([&](Function review, Function may_strike) {
        call.GetReturnValue().Set(WatchOf(call).Start(review, may_strike));
      })
      .orThrow();
}

void WatchCallbacks(Call call) { WatchOf(call).WatchCallbacks(); }
void StopSampling(Call call) { WatchOf(call).StopSampling(); }
void Begin(Call call) { WatchOf(call).Begin(); }
void Now(Call call) { call.GetReturnValue().Set(WatchOf(call).Now()); }
void Checkpoint(Call call) { WatchOf(call).Checkpoint(); }
void StrikeAgain(Call call) { WatchOf(call).StrikeAgain(); }
void Seek(Call call) { WatchOf(call).strike.Seek(40); }
void CanStrike(Call call) { call.GetReturnValue().Set(EngineStrike::IsAvailable()); }

void Hurry(Call call) {
  With(call).onVal([&](double period) { WatchOf(call).watchdog.Hurry(period, WallMs()); }).orThrow();
}

void Signal(Call call) {
  With(call)
      .onVal([&](Function send) {
        v8::Local<v8::Value> result;
        if (WatchOf(call).Signal(send).ToLocal(&result)) call.GetReturnValue().Set(result);
      })
      .orThrow();
}

// Gives the realm of an object what its checkpoints read. Nothing in that realm leads back to this one.
void Equip(Call call) {
  With(call)
      .onVal([&](v8::Local<v8::Object> boolean_prototype) {
        v8::Isolate* isolate = call.GetIsolate();
        v8::Local<v8::Context> realm;
        Function check;
#if V8_MAJOR_VERSION >= 13
        if (!boolean_prototype->GetCreationContext(isolate).ToLocal(&realm)) return;
#else
        if (!boolean_prototype->GetCreationContext().ToLocal(&realm)) return;
#endif
        v8::Context::Scope entered(realm);
        if (!v8::Function::New(realm, Checkpoint, {}, 0, v8::ConstructorBehavior::kThrow).ToLocal(&check)) return;
        v8::Local<v8::Value> parts[] = {WatchOf(call).alarm.NewView(isolate), check};
        call.GetReturnValue().Set(v8::Array::New(isolate, parts, 2));
      })
      .orThrow();
}

// The optimizer cannot inline through this, so a strike on `callee` never skips its caller's handlers.
void CallOpaquely(Call call) {
  With(call)
      .onVal([&](Function callee, std::optional<bool> strike_on_entry) {
        v8::Isolate* isolate = call.GetIsolate();
        if (strike_on_entry == true) WatchOf(call).strike.Arm(Reach::kJavaScript);
        v8::Local<v8::Value> result;
        if (callee->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 0, nullptr).ToLocal(&result)) {
          call.GetReturnValue().Set(result);
        }
      })
      .orThrow();
}

// Unlike `catch` and `throw`, this leaves the place that Node prints for an uncaught error as it was.
void CallCatching(Call call) {
  With(call)
      .onVal([&](Function callee, Function handles) {
        v8::Isolate* isolate = call.GetIsolate();
        v8::Local<v8::Context> context = isolate->GetCurrentContext();
        v8::TryCatch caught(isolate);
        v8::Local<v8::Value> result;
        if (callee->Call(context, v8::Undefined(isolate), 0, nullptr).ToLocal(&result)) {
          return call.GetReturnValue().Set(result);
        }
        if (caught.CanContinue()) {
          v8::Local<v8::Value> error = caught.Exception();
          v8::TryCatch quiet(isolate);
          if (handles->Call(context, v8::Undefined(isolate), 1, &error).ToLocal(&result) && result->IsTrue()) {
            return call.GetReturnValue().Set(true);
          }
        }
        caught.ReThrow();
      })
      .orThrow();
}

// Script names, innermost first, with '' for generated code. No program code runs, unlike with Error.stack.
void StackFiles(Call call) {
  With(call)
      .onVal([&](uint16_t limit) {
        v8::Isolate* isolate = call.GetIsolate();
        auto trace = v8::StackTrace::CurrentStackTrace(isolate, limit, v8::StackTrace::kScriptName);
        v8::Local<v8::Array> names = v8::Array::New(isolate);
        for (int index = 0; index < trace->GetFrameCount(); index++) {
          v8::Local<v8::String> name = trace->GetFrame(isolate, index)->GetScriptName();
          if (name.IsEmpty()) name = v8::String::Empty(isolate);
          if (names->CreateDataProperty(isolate->GetCurrentContext(), index, name).IsNothing()) return;
        }
        call.GetReturnValue().Set(names);
      })
      .orThrow();
}

void GetCallerScript(Call call) {
  if (v8::Local<v8::String> name; CallerScript(call.GetIsolate()).ToLocal(&name)) call.GetReturnValue().Set(name);
}

void SetGeneratedCodeHook(Call call) {
  With(call)
      .onVal([&](Function hook) { call.GetReturnValue().Set(OnGeneratedCode(call.GetIsolate(), hook)); })
      .orThrow();
}

void SetStackTraceHook(Call call) {
  With(call).onVal([&](Function hook) { OnStackTrace(call.GetIsolate(), hook); }).orThrow();
}

// Only glibc has this function, and only glibc needs it.
void ReleaseFreeMemory(Call) {
  if (const auto trim = reinterpret_cast<int (*)(size_t)>(dlsym(RTLD_DEFAULT, "malloc_trim"))) trim(0);
}

// Takes the arguments each ended by NUL, and one more descriptor to keep open. Returns only to say why it failed.
void Exec(Call call) {
  With(call)
      .onVal([&](std::string words, int32_t channel) {
        std::vector<char*> argv;
        for (size_t at = 0; at < words.size(); at += strlen(&words[at]) + 1) argv.push_back(&words[at]);
        if (argv.empty()) return;
        argv.push_back(nullptr);
        for (int fd : {0, 1, 2, channel}) fcntl(fd, F_SETFD, 0);
        execve(argv[0], argv.data(), environ);
        call.GetReturnValue().Set(Name(call.GetIsolate(), strerror(errno)));
      })
      .orThrow();
}

void Export(v8::Local<v8::Object> exports, v8::Local<v8::Context> context) {
  const std::pair<const char*, v8::FunctionCallback> functions[] = {
      {"start", Start},
      {"watchCallbacks", WatchCallbacks},
      {"stopSampling", StopSampling},
      {"begin", Begin},
      {"now", Now},
      {"hurry", Hurry},
      {"checkpoint", Checkpoint},
      {"canStrike", CanStrike},
      {"strikeAgain", StrikeAgain},
      {"seek", Seek},
      {"equip", Equip},
      {"callOpaquely", CallOpaquely},
      {"callCatching", CallCatching},
      {"stackFiles", StackFiles},
      {"callerScript", GetCallerScript},
      {"onGeneratedCode", SetGeneratedCodeHook},
      {"onStackTrace", SetStackTraceHook},
      {"releaseFreeMemory", ReleaseFreeMemory},
      {"signal", Signal},
      {"exec", Exec},
      {"continuationData", GetContinuationData},
      {"setContinuationData", SetContinuationData},
  };
  for (auto [name, function] : functions) NODE_SET_METHOD(exports, name, function);

  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  Watch& watch = Watch::Of(isolate);
  const std::pair<const char*, v8::Local<v8::Value>> arrays[] = {
      {"state", watch.state.NewView(isolate)},
      {"alarm", watch.alarm.NewView(isolate)},
      {"durations", watch.durations.NewView(isolate)},
  };
  for (auto [name, array] : arrays) {
    if (exports->Set(context, Name(isolate, name), array).IsNothing()) return;
  }
}

}  // namespace
}  // namespace stanchion::interrupt

NODE_MODULE_INIT() {
  static_cast<void>(module);
  stanchion::interrupt::Export(exports, context);
}

// The functions that src/host/interrupt.ts declares.
#include <dlfcn.h>
#include <fcntl.h>
#include <node.h>
#include <node_buffer.h>
#include <stanchion/v8.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "callers.h"
#include "continuation-data.h"
#include "last-words.h"
#include "source-hooks.h"
#include "stack-frames.h"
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
  With(call).onVal([&](Function review) { call.GetReturnValue().Set(WatchOf(call).Start(review)); }).orThrow();
}

void WatchCallbacks(Call call) { WatchOf(call).WatchCallbacks(); }
void StopSampling(Call call) { WatchOf(call).StopSampling(); }
void Begin(Call call) { WatchOf(call).Begin(); }
void Now(Call call) { call.GetReturnValue().Set(WatchOf(call).Now()); }
void RaiseAlarm(Call call) { WatchOf(call).alarm.Raise(); }
void WatchRejections(Call call) { WatchOf(call).WatchRejections(call[0]->IsTrue()); }
void ErrorOfInterruptedRealm(Call call) { call.GetReturnValue().Set(WatchOf(call).ErrorOfInterruptedRealm()); }
void IsInStoppableCall(Call call) { call.GetReturnValue().Set(WatchOf(call).calls.IsInCall()); }

void IsInContinuation(Call call) {
  call.GetReturnValue().Set(v8::MicrotasksScope::IsRunningMicrotasks(call.GetIsolate()));
}

void Checkpoint(Call call) {
  if (call[0]->IsInt32()) WatchOf(call).Checkpoint(static_cast<Occasion>(call[0].As<v8::Int32>()->Value()), call[1]);
}

// Takes the callee and then its arguments. A deaf call that was stopped, but is not overdue, gives back its callee.
template <bool kIsDeaf>
void CallStoppable(Call call) {
  if (!call[0]->IsFunction()) return;
  constexpr int kFew = 8;
  const int count = call.Length() - 1;
  v8::Local<v8::Value> few[kFew];
  std::vector<v8::Local<v8::Value>> many(count > kFew ? count : 0);
  const std::span arguments(count > kFew ? many.data() : few, count);
  for (int index = 0; index < count; index++) arguments[index] = call[index + 1];

  v8::Isolate* isolate = call.GetIsolate();
  Watch& watch = WatchOf(call);
  StoppableCalls::Outcome outcome;
  {
    v8::TryCatch caught(isolate);
    outcome = watch.calls.Call(call[0].As<v8::Function>(), v8::Undefined(isolate), arguments, kIsDeaf);
    if (caught.HasCaught() && outcome.error.IsEmpty() && !outcome.stopped_blindly) caught.ReThrow();
  }
  if (!outcome.error.IsEmpty()) isolate->ThrowException(outcome.error);
  if (v8::Local<v8::Value> result; outcome.result.ToLocal(&result)) return call.GetReturnValue().Set(result);
  if (!outcome.stopped_blindly) return;
  call.GetReturnValue().Set(call[0]);
  watch.Checkpoint(Occasion::kNow, {});
}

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
void CreateRealmBindings(Call call) {
  With(call)
      .onVal([&](v8::Local<v8::Object> object) {
        v8::Isolate* isolate = call.GetIsolate();
        v8::Local<v8::Context> realm;
#if V8_MAJOR_VERSION >= 13
        if (!object->GetCreationContext(isolate).ToLocal(&realm)) return;
#else
        if (!object->GetCreationContext().ToLocal(&realm)) return;
#endif
        v8::Context::Scope entered(realm);
        v8::Local<v8::Value> parts[4] = {WatchOf(call).alarm.NewView(isolate)};
        auto* part = parts;
        for (v8::FunctionCallback callback : {Checkpoint, CallStoppable<false>, CallStoppable<true>}) {
          if (!v8::Function::New(realm, callback, {}, 0, v8::ConstructorBehavior::kThrow).ToLocal(++part)) return;
        }
        call.GetReturnValue().Set(v8::Array::New(isolate, parts, std::size(parts)));
      })
      .orThrow();
}

// The optimizer cannot inline through this, so the review finds `callee` itself running.
void CallReviewed(Call call) {
  With(call)
      .onVal([&](Function callee) {
        v8::Isolate* isolate = call.GetIsolate();
        WatchOf(call).ReviewNextEntry();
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
        StoppableCalls::Outcome outcome;
        {
          v8::TryCatch caught(isolate);
          outcome = WatchOf(call).calls.Call(callee, v8::Undefined(isolate), {}, false);
          v8::Local<v8::Value> result;
          if (outcome.result.ToLocal(&result)) return call.GetReturnValue().Set(result);
          const bool was_stopped = !outcome.error.IsEmpty();
          if (was_stopped || caught.CanContinue()) {
            v8::Local<v8::Value> error = was_stopped ? outcome.error : caught.Exception();
            v8::TryCatch quiet(isolate);
            if (handles->Call(context, v8::Undefined(isolate), 1, &error).ToLocal(&result) && result->IsTrue()) {
              return call.GetReturnValue().Set(true);
            }
          }
          if (!was_stopped) return void(caught.ReThrow());
        }
        isolate->ThrowException(outcome.error);
      })
      .orThrow();
}

void GetCallerScript(Call call) {
  if (const auto name = CallerScript(call.GetIsolate()).name; !name.IsEmpty()) call.GetReturnValue().Set(name);
}

void GetCallerScriptId(Call call) { call.GetReturnValue().Set(CallerScript(call.GetIsolate()).id); }

void SetGeneratedCodeHook(Call call) {
  With(call)
      .onVal([&](Function hook) { call.GetReturnValue().Set(OnGeneratedCode(call.GetIsolate(), hook)); })
      .orThrow();
}

void SetStackTraceHook(Call call) {
  With(call).onVal([&](Function hook) { OnStackTrace(call.GetIsolate(), hook); }).orThrow();
}

// JavaScript can ask for a function's code only as it is compiled, when the functions inside it have none yet.
void CompiledCodeOf(Call call) {
  With(call)
      .onVal([&](Function compiled) {
        const std::unique_ptr<v8::ScriptCompiler::CachedData> code(
            v8::ScriptCompiler::CreateCodeCacheForFunction(compiled));
        if (!code) return;
        v8::Local<v8::Object> bytes;
        if (node::Buffer::Copy(call.GetIsolate(), reinterpret_cast<const char*>(code->data), code->length)
                .ToLocal(&bytes)) {
          call.GetReturnValue().Set(bytes);
        }
      })
      .orThrow();
}

// Only glibc has this function, and only glibc needs it.
void ReleaseFreeMemory(Call) {
  if (const auto trim = reinterpret_cast<int (*)(size_t)>(dlsym(RTLD_DEFAULT, "malloc_trim"))) trim(0);
}

void PhysicalMemory(Call call) {
  call.GetReturnValue().Set(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
}

void StartMemoryGauge(Call call) { WatchOf(call).memory.Start(); }
void MeasureMemory(Call call) { WatchOf(call).memory.Measure(); }
void CollectGarbage(Call call) { WatchOf(call).memory.Collect(); }
void EndHeapLoan(Call call) { WatchOf(call).memory.EndLoan(call[0]->IsTrue()); }

void Remember(Call call) {
  With(call)
      .onVal([&](v8::Local<v8::Object> object) { call.GetReturnValue().Set(WatchOf(call).memory.Remember(object)); })
      .orThrow();
}

void IsAlive(Call call) {
  With(call).onVal([&](uint32_t key) { call.GetReturnValue().Set(WatchOf(call).memory.IsAlive(key)); }).orThrow();
}

void Forget(Call call) {
  With(call).onVal([&](uint32_t key) { WatchOf(call).memory.Forget(key); }).orThrow();
}

void GetAbsentBytes(Call call) {
  With(call)
      .onVal([&](v8::Local<v8::Object> object, double offset, double length) {
        if (!object->IsArrayBufferView()) return;
        const auto view = object.As<v8::ArrayBufferView>();
        if (!(offset >= 0 && length >= 0 && offset + length <= view->ByteLength())) return;
        const char* start = static_cast<const char*>(view->Buffer()->Data()) + view->ByteOffset();
        call.GetReturnValue().Set(static_cast<double>(CountAbsentBytes(start + static_cast<size_t>(offset), length)));
      })
      .orThrow();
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
      {"raiseAlarm", RaiseAlarm},
      {"watchRejections", WatchRejections},
      {"errorOfInterruptedRealm", ErrorOfInterruptedRealm},
      {"isInStoppableCall", IsInStoppableCall},
      {"isInContinuation", IsInContinuation},
      {"createRealmBindings", CreateRealmBindings},
      {"callReviewed", CallReviewed},
      {"callCatching", CallCatching},
      {"stackFiles", StackFiles},
      {"stackFrames", StackFrames},
      {"callerScript", GetCallerScript},
      {"callerScriptId", GetCallerScriptId},
      {"onGeneratedCode", SetGeneratedCodeHook},
      {"onStackTrace", SetStackTraceHook},
      {"compiledCodeOf", CompiledCodeOf},
      {"releaseFreeMemory", ReleaseFreeMemory},
      {"physicalMemory", PhysicalMemory},
      {"startMemoryGauge", StartMemoryGauge},
      {"measureMemory", MeasureMemory},
      {"collectGarbage", CollectGarbage},
      {"endHeapLoan", EndHeapLoan},
      {"remember", Remember},
      {"isAlive", IsAlive},
      {"forget", Forget},
      {"countAbsentBytes", GetAbsentBytes},
      {"signal", Signal},
      {"exec", Exec},
      {"prepareLastWords", PrepareLastWords},
      {"aimLastWords", AimLastWords},
      {"continuationData", GetContinuationData},
      {"setContinuationData", SetContinuationData},
      {"keepRejectionData", KeepRejectionData},
      {"continuationDataAtRejection", GetContinuationDataAtRejection},
  };
  for (auto [name, function] : functions) NODE_SET_METHOD(exports, name, function);

  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  Watch& watch = Watch::Of(isolate);
  const std::pair<const char*, v8::Local<v8::Value>> arrays[] = {
      {"state", watch.state.NewView(isolate)},
      {"alarm", watch.alarm.NewView(isolate)},
      {"gauge", watch.memory.readings.NewView(isolate)},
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

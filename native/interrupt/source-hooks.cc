#include "source-hooks.h"

#include <dlfcn.h>
#include <node.h>

#include <utility>

#include "stack-room.h"
#include "watch.h"

namespace stanchion::interrupt {
namespace {

// Plain pointers, since a thread's destructors run after its isolate is gone.
thread_local v8::Global<v8::Function>* generated_code_hook;
thread_local v8::Global<v8::Function>* stack_trace_hook;

void Keep(v8::Isolate* isolate, v8::Global<v8::Function>*& slot, v8::Local<v8::Function> hook) {
  if (slot != nullptr) return slot->Reset(isolate, hook);
  slot = new v8::Global<v8::Function>(isolate, hook);
  node::AddEnvironmentCleanupHook(
      isolate, [](void* address) { delete std::exchange(*static_cast<v8::Global<v8::Function>**>(address), nullptr); },
      &slot);
}

// Gives nothing if the hook throws, as it does at the stack limit.
v8::MaybeLocal<v8::Value> CallHook(v8::Isolate* isolate, const v8::Global<v8::Function>& hook,
                                   v8::Local<v8::Value> first, v8::Local<v8::Value> second) {
  v8::TryCatch quiet(isolate);
  v8::Local<v8::Value> arguments[] = {first, second};
  v8::MaybeLocal<v8::Value> result;
  if (HasStackRoom(isolate, hook.Get(isolate), 16)) {
    result = hook.Get(isolate)->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 2, arguments);
  }
  if (quiet.HasTerminated()) isolate->TerminateExecution();
  return result;
}

// It enforces --disallow-code-generation-from-strings, and is exported but in no header.
const auto node_generated_code_hook = reinterpret_cast<v8::ModifyCodeGenerationFromStringsCallback2>(
    dlsym(RTLD_DEFAULT, "_ZN4node31ModifyCodeGenerationFromStringsEN2v85LocalINS0_7ContextEEENS1_INS0_5ValueEEEb"));

v8::ModifyCodeGenerationFromStringsResult GeneratedCode(v8::Local<v8::Context> context, v8::Local<v8::Value> source,
                                                        bool is_code_like) {
  auto result = node_generated_code_hook(context, source, is_code_like);
  if (!result.codegen_allowed || !source->IsString() || generated_code_hook == nullptr) return result;
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  const auto call = [&] { return CallHook(isolate, *generated_code_hook, source, source); };
  v8::Local<v8::Value> changed;
  // The hook may be a permission check, so its failure forbids the code.
  if (!Watch::Of(isolate).Sheltered(call).ToLocal(&changed)) return {};
  if (!changed->IsString()) return {};
  return {true, changed.As<v8::String>()};
}

v8::MaybeLocal<v8::Value> StackTrace(v8::Local<v8::Context> context, v8::Local<v8::Value> error,
                                     v8::Local<v8::Array> sites) {
  if (stack_trace_hook != nullptr) CallHook(v8::Isolate::GetCurrent(), *stack_trace_hook, error, sites);
  return node::PrepareStackTraceCallback(context, error, sites);
}

}  // namespace

bool OnGeneratedCode(v8::Isolate* isolate, v8::Local<v8::Function> hook) {
  if (node_generated_code_hook == nullptr) return false;
  Keep(isolate, generated_code_hook, hook);
  isolate->SetModifyCodeGenerationFromStringsCallback(GeneratedCode);
  return true;
}

void OnStackTrace(v8::Isolate* isolate, v8::Local<v8::Function> hook) {
  Keep(isolate, stack_trace_hook, hook);
  isolate->SetPrepareStackTraceCallback(StackTrace);
}

}  // namespace stanchion::interrupt

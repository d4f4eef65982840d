#include "forced-overflow.h"

#include <node.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unwind.h>
#include <uv.h>

#include <algorithm>

#include "stack-room.h"

namespace stanchion::interrupt {
namespace {

// V8 ends the process if it finds itself far past its limit, as it could deep inside JSON.stringify.
constexpr uintptr_t kMostPastLimit = 4096;
// Room for what lies above the addon's first frame, and for V8 to throw from past its limit.
constexpr uintptr_t kMainMargin = 256 * 1024;
// A Worker's bounds are exact, so it needs only the second.
constexpr uintptr_t kWorkerMargin = 96 * 1024;

// Asking pthreads about the main thread would read /proc.
uintptr_t LowestSafeOnMainThread() {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  rlimit size{};
  return getrlimit(RLIMIT_STACK, &size) == 0 && size.rlim_cur < here ? here - size.rlim_cur + kMainMargin : 0;
}

// Node fits a Worker's limit to its stack, but overlooks what thread-local variables take from that stack.
uintptr_t LowestSafeInWorker() {
#ifdef __linux__
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + kWorkerMargin;
#else
  return 0;
#endif
}

// The stack pointer of the generated code that V8 interrupted. Such code has no unwind tables, so the walk ends
// there. The limit must go no higher: V8 ends the process if it has to deoptimize a frame that is past the limit.
uintptr_t InterruptedStackPointer(uintptr_t highest) {
  struct Walk {
    uintptr_t found, highest;
  } walk{0, highest};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    Walk& walk = *static_cast<Walk*>(data);
    walk.found = std::min<uintptr_t>(_Unwind_GetCFA(frame), walk.highest);
    return walk.found == walk.highest ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &walk);
  return walk.found;
}

}  // namespace

ForcedOverflow::ForcedOverflow(v8::Isolate* isolate, v8::Isolate::UseCounterCallback on_use)
    : isolate_(isolate), on_use_(on_use) {
  const bool is_main = node::GetCurrentEventLoop(isolate) == uv_default_loop();
  lowest_safe_ = is_main ? LowestSafeOnMainThread() : LowestSafeInWorker();
}

// V8 does not tell its limit, so this finds the deepest place from which a call still succeeds.
uintptr_t ForcedOverflow::MeasureLimit(v8::Local<v8::Function> idle) const {
  v8::TryCatch quiet(isolate_);
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  size_t depth = 0;
  for (const size_t step : {kStackStep, kStackStep / 32}) {
    while (here - depth - step > lowest_safe_ && CanCallFromBelow(isolate_, idle, depth + step)) depth += step;
  }
  if (!quiet.HasTerminated()) return here - depth;
  isolate_->TerminateExecution();
  return 0;
}

void ForcedOverflow::Arm(v8::Local<v8::Function> idle) {
  if (usual_limit_ == 0) {
    if ((usual_limit_ = MeasureLimit(idle)) == 0) return;
    isolate_->SetUseCounterCallback(on_use_);
  }
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  armed_ = true;
  isolate_->SetStackLimit(std::max(InterruptedStackPointer(here + kMostPastLimit), usual_limit_));
  // The generated code itself is still within the limit. A pending interrupt sends it into V8, which is not.
  isolate_->RequestInterrupt([](v8::Isolate*, void*) {}, nullptr);
}

}  // namespace stanchion::interrupt

#include "stoppable-calls.h"

#include <sched.h>

namespace stanchion::interrupt {

StoppableCalls::Outcome StoppableCalls::Call(v8::Local<v8::Function> callee, v8::Local<v8::Value> self,
                                             std::span<v8::Local<v8::Value>> arguments, bool is_deaf) {
  if (is_deaf) Change(kHearing, kDeaf);
  Outcome outcome;
  depth_++;
  outcome.result = callee->Call(isolate_->GetCurrentContext(), self, arguments.size(), arguments.data());
  depth_--;
  outcome.stopped_blindly = is_deaf && WasStoppedBlindly();
  if (!outcome.stopped_blindly && error_.IsEmpty()) return outcome;
  isolate_->CancelTerminateExecution();
  if (error_.IsEmpty()) return outcome;
  const v8::Local<v8::Value> error = error_.Get(isolate_);
  error_.Reset();
  return {{}, error};
}

// Once this returns, the watchdog can no longer terminate whatever runs next.
bool StoppableCalls::WasStoppedBlindly() {
  if (hearing_ == kHearing || Change(kDeaf, kHearing)) return false;
  while (!Change(kStopped, kHearing)) sched_yield();
  return true;
}

void StoppableCalls::Stop(v8::Local<v8::Value> error) {
  error_.Reset(isolate_, error);
  isolate_->TerminateExecution();
}

void StoppableCalls::StopBlindly() {
  if (!Change(kDeaf, kStopping)) return;
  isolate_->TerminateExecution();
  hearing_ = kStopped;
}

}  // namespace stanchion::interrupt

#include "engine-strike.h"

#include <dlfcn.h>

#include <cstring>
#include <utility>

namespace stanchion::interrupt {
namespace {

using IsolateMethod = uintptr_t (*)(v8::Isolate*);

IsolateMethod Exported(const char* symbol) { return reinterpret_cast<IsolateMethod>(dlsym(RTLD_DEFAULT, symbol)); }

// V8 11 only schedules what the API throws, to be raised when a native function returns. None is returning.
constexpr bool kSchedulesExceptions = V8_MAJOR_VERSION < 12;
const IsolateMethod raise_scheduled = Exported("_ZN2v88internal7Isolate25PromoteScheduledExceptionEv");

}  // namespace

EngineStrike::EngineStrike(v8::Isolate* isolate, Striker& striker) : isolate_(isolate), striker_(striker) {
  trace_tap::Observe(this);
}

bool EngineStrike::IsAvailable() {
  // The order of V8's scopes is no API, so only versions that the soak has run on are trusted.
  return V8_MAJOR_VERSION <= 14 && (!kSchedulesExceptions || raise_scheduled != nullptr) && trace_tap::IsAvailable();
}

void EngineStrike::Arm(Reach reach) {
  if (!IsAvailable()) return;
  trace_tap::Open();
  if (reach_.exchange(reach) != Reach::kNone) trace_tap::Close();
  RequestSite();
}

void EngineStrike::Seek(int sites) {
  spare_sites_ = sites;
  Arm(Reach::kJavaScript);
}

// V8 stops at a site only while some interrupt is pending.
void EngineStrike::RequestSite() {
  isolate_->RequestInterrupt([](v8::Isolate*, void*) {}, nullptr);
}

void EngineStrike::CancelTermination() {
  if (std::exchange(termination_requested_, false)) isolate_->CancelTerminateExecution();
}

void EngineStrike::Withdraw() {
  CancelTermination();
  spare_sites_ = 0;
  depth_ = 0;
  if (reach_.exchange(Reach::kNone) != Reach::kNone) trace_tap::Close();
}

void EngineStrike::Deoptimize() {
  static const IsolateMethod deoptimize_all = Exported("_ZN2v88internal11Deoptimizer13DeoptimizeAllEPNS0_7IsolateE");
  if (deoptimize_all != nullptr) deoptimize_all(isolate_);
}

bool EngineStrike::IsNamed(int depth, const char* name) const {
  return scopes_[depth].name() != nullptr && strcmp(scopes_[depth].name(), name) == 0;
}

v8::platform::tracing::TraceObject* EngineStrike::ScopeOpened() {
  // Events of other phases, such as those around RunMicrotasks, never close.
  if (depth_ > 0 && scopes_[depth_ - 1].phase() != 'X') depth_--;
  if (depth_ == kMaxDepth) return Withdraw(), nullptr;

  if (depth_ == 0) {
    // Nothing may be allocated here: the site is still unknown, and JSON.stringify's forbids garbage collection.
    termination_requested_ = true;
    passing_ = false;
    isolate_->TerminateExecution();
  } else if (!passing_ && !IsNamed(depth_ - 1, "V8.HandleInterrupts")) {
    // Built-ins enter that scope directly. JavaScript wraps it in another, and has not read the request yet.
    in_hook_ = true;
    const bool allowed = reach_ == Reach::kJavaScript && striker_.MayStrikeHere();
    in_hook_ = false;
    if (!allowed && spare_sites_-- == 0) return Withdraw(), nullptr;
    passing_ = !allowed;
    if (passing_) CancelTermination();
  }
  return &scopes_[depth_++];
}

void EngineStrike::ScopeClosed() {
  if (depth_ == 0 || in_hook_) return;
  if (IsNamed(--depth_, "V8.TerminateExecution")) return Deliver();
  if (depth_ > 0) return;
  if (passing_) return RequestSite();
  Withdraw();
}

void EngineStrike::Deliver() {
  v8::HandleScope handles(isolate_);
  Withdraw();
  in_hook_ = true;
  v8::Local<v8::Value> error = striker_.ErrorForStrike();
  in_hook_ = false;
  isolate_->ThrowException(error);
  if (kSchedulesExceptions) raise_scheduled(isolate_);
}

}  // namespace stanchion::interrupt

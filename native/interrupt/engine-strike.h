// Throws a catchable error into code that reaches no checkpoint.
//
// V8 can only terminate running code, which skips `catch` and `finally`. But it wraps its interrupt handling in
// trace scopes. A termination requested as the outermost scope opens lands at that very site, and can be swapped
// for an ordinary exception as its own scope closes, before any unwinding.
#pragma once

#include <v8.h>

#include <atomic>

#include "trace-tap.h"

namespace stanchion::interrupt {

enum class Reach {
  kNone,
  // Regexps, WebAssembly, Atomics.wait and JSON.stringify, whose callers always expect an exception.
  kBuiltins,
  // JavaScript too. An optimized loop does not expect one, so this is a last resort.
  kJavaScript,
};

class Striker {
 public:
  // Whether the innermost JavaScript frame may get an exception.
  virtual bool MayStrikeHere() = 0;
  // Called once the strike cannot be withdrawn, so it must give something to throw.
  virtual v8::Local<v8::Value> ErrorForStrike() = 0;

 protected:
  ~Striker() = default;
};

class EngineStrike final : public ScopeObserver {
 public:
  EngineStrike(v8::Isolate* isolate, Striker& striker);
  ~EngineStrike() {}

  static bool IsAvailable();

  // Strikes at the next site if that is within reach, and disarms either way. Any thread may call it.
  void Arm(Reach reach);
  // Strikes at the first of the next few sites that may be struck.
  void Seek(int sites);
  void Disarm() {
    if (reach_.load(std::memory_order_relaxed) != Reach::kNone) Withdraw();
  }

  // Moves the running code out of the optimizing tiers, where this V8 allows it.
  void Deoptimize();

  bool IsObserving() const override { return reach_ != Reach::kNone && !in_hook_; }
  v8::platform::tracing::TraceObject* ScopeOpened() override;
  void ScopeClosed() override;

 private:
  static constexpr int kMaxDepth = 8;

  void RequestSite();
  void CancelTermination();
  void Withdraw();
  void Deliver();
  bool IsNamed(int depth, const char* name) const;

  v8::Isolate* const isolate_;
  Striker& striker_;
  std::atomic<Reach> reach_{Reach::kNone};
  // The rest belongs to the JavaScript thread.
  bool termination_requested_ = false;
  bool in_hook_ = false;
  bool passing_ = false;  // this site is being let through
  int spare_sites_ = 0;
  int depth_ = 0;
  // The union skips their destructor, which some builds of Node do not export. These events own no memory.
  union {
    v8::platform::tracing::TraceObject scopes_[kMaxDepth]{};
  };
};

}  // namespace stanchion::interrupt

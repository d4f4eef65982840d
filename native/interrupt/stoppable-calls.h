// Some built-ins, such as Atomics.wait, never look at the stack limit, so the forced overflow cannot stop them. Only
// V8's termination can, and that skips `catch` and `finally`. So they are called through a native frame, where the
// termination ends and an ordinary error takes its place.
//
// A call is deaf if it may not even serve interrupts, so that no review can run. The watchdog stops such a call
// unasked.
#pragma once

#include <v8.h>

#include <atomic>
#include <span>

namespace stanchion::interrupt {

class StoppableCalls {
 public:
  explicit StoppableCalls(v8::Isolate* isolate) : isolate_(isolate) {}

  struct Outcome {
    // Empty if the call threw or was stopped.
    v8::MaybeLocal<v8::Value> result;
    // A review stopped it, and the caller is to throw this.
    v8::Local<v8::Value> error;
    // The watchdog stopped it, and there is no error for that.
    bool stopped_blindly = false;
  };

  // Call it inside a TryCatch. `is_deaf` says that the callee may run without ever letting a review in.
  Outcome Call(v8::Local<v8::Function> callee, v8::Local<v8::Value> self, std::span<v8::Local<v8::Value>> arguments,
               bool is_deaf);

  bool IsInCall() const { return depth_ > 0; }

  // Ends the innermost call with `error`.
  void Stop(v8::Local<v8::Value> error);

  // A review has got in, so the callee may be running JavaScript, whose `finally` a termination would skip.
  void NoteReview() { Change(kDeaf, kHearing); }

  // Stops a deaf call, if one is running. This is for the watchdog's thread.
  void StopBlindly();

 private:
  enum Hearing { kHearing, kDeaf, kStopping, kStopped };

  bool Change(Hearing from, Hearing to) { return hearing_.compare_exchange_strong(from, to); }
  bool WasStoppedBlindly();

  v8::Isolate* const isolate_;
  std::atomic<Hearing> hearing_{kHearing};
  int depth_ = 0;
  v8::Global<v8::Value> error_;
};

}  // namespace stanchion::interrupt

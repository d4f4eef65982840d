// The addon's state for one JavaScript thread. It marks where callbacks begin and end, by V8's call and microtask
// hooks. When the watchdog (watchdog.h) interrupts the thread, or a checkpoint asks, it calls the review in
// src/budgets/time/review.ts and carries out the answer: to go on, to throw, to force an overflow or to end a stoppable
// call. The hooks cost a busy server several percent, so there they come off, and the loop is only sampled.
#pragma once

#include <node.h>
#include <uv.h>

#include <type_traits>
#include <utility>

#include "durations.h"
#include "forced-overflow.h"
#include "watchdog.h"

namespace stanchion::interrupt {

// Why a review runs, and what it answers; src/host/interrupt.ts has the same lists, and describes each.
enum class Occasion {
  kTurn,
  kEntry,
  kCatch,
  kIgnored,
  kNow,
  kInterrupt,
  kSample,
  kOverflowed,
  kRejected,
  kSeveralCallbacks,
  kGrowth,
  kTally
};
enum class Verdict { kCarryOn, kForceOverflow };

class Watch final {
 public:
  // The calling thread's watch, made on first use.
  static Watch& Of(v8::Isolate* isolate);

  // `review` gets an Occasion, and a value that goes with it.
  bool Start(v8::Local<v8::Function> review);
  // Gives each callback the budget in kBudget, starting with the running one.
  void WatchCallbacks();

  // Does nothing unless `BeforePoll` has started sampling.
  void StopSampling();

  void Begin() { BeginAt(WallMs()); }
  double Now() { return watchdog.Now(WallMs()); }
  // Throws what the review answers, if that is an error.
  void Checkpoint(Occasion occasion, v8::Local<v8::Value> subject);
  // Has the next function that is entered reviewed.
  void ReviewNextEntry();
  // Shows the review each rejection before its handlers run.
  void WatchRejections(bool on);
  // An error of the realm whose code the present interrupt found running.
  v8::Local<v8::Value> ErrorOfInterruptedRealm();

  // Runs Stanchion's own JavaScript at a place where V8 could not pass a TimeoutError on.
  template <class Work>
  auto Sheltered(Work work) {
    if (!reviewing_) overflow.Disarm();
    return Reviewing(work);
  }

  // Calls `send`, which may signal this process, and goes on watching if the process lives.
  v8::MaybeLocal<v8::Value> Signal(v8::Local<v8::Function> send);

  State state;
  Alarm alarm;
  Durations durations;
  ForcedOverflow overflow;
  StoppableCalls calls;
  MemoryGauge memory;
  Watchdog watchdog;

 private:
  explicit Watch(v8::Isolate* isolate);
  void ShutDownAtExit();
  void Shutdown();

  // No callback boundary, review or checkpoint takes effect during `work`.
  template <class Work>
  std::invoke_result_t<Work> Reviewing(Work work) {
    const bool was_reviewing = std::exchange(reviewing_, true);
    auto result = work();
    reviewing_ = was_reviewing;
    return result;
  }

  void BeginAt(double wall);
  void StartClock(double start);
  void AddHooks();
  void BeforePoll();
  void SampleIfBusy();
  int FrameCount(int limit);
  void CallEntered();
  void EnterCall();
  void CallCompleted();
  void MicrotasksCompleted();
  void Interrupted();
  void ReviewInterrupted(double depth);
  void MemoryGrew();
  void ReviewTally();
  void OverflowLanded();
  void PromiseChanged(v8::PromiseHookType type, v8::Local<v8::Promise> promise);
  void CollectionBegan(v8::GCType type);
  bool IsOverdue();
  bool FailedAtStackLimit(v8::Local<v8::Value> answer);
  v8::Local<v8::Value> StackOverflow();
  void NoteEnd() {
    if (state[kTimed] != 0 || state[kSighted] != 0) ended_at_ = Now();
  }
  v8::Local<v8::Value> Review(Occasion occasion, v8::Local<v8::Value> subject = {});

  v8::Isolate* const isolate_;
  v8::Global<v8::Context> context_;
  v8::Global<v8::Function> review_;
  v8::Global<v8::Promise> settling_;
  v8::Local<v8::Context> interrupted_realm_;
  uv_prepare_t before_poll_{};
  bool watching_callbacks_ = false;
  bool has_exit_hook_ = false;
  bool signalling_ = false;
  bool reviewing_ = false;
  bool collected_ = false;
  bool in_call_ = true;
  bool call_is_a_guess_ = false;
  double window_serial_ = 0, window_began_at_ = 0;
  int late_drains_ = 0;
  double began_at_ = 0, ended_at_ = 0, call_began_at_ = 0;
  // The most that the running callback may have taken before sampling ended and its clock began.
  double unseen_ms_ = 0;
  double sampled_async_id_ = -1;
  double scavenged_serial_ = -1;
};

}  // namespace stanchion::interrupt

#include "watch.h"

#include <cmath>
#include <utility>

#include "continuation-data.h"
#include "stack-room.h"

namespace stanchion::interrupt {
namespace {

// Whether to sample is decided once in this many callbacks, by the mean time from one to the next.
constexpr double kWindowCallbacks = 512;
constexpr double kBusyGapMs = 0.5;
// Sampling for a smaller budget would wake the watchdog too often.
constexpr double kLeastSampledBudgetMs = 200;
constexpr double kPeriodsInLongCall = 3;

// Null before first use and after shutdown. V8's callbacks carry no data, and may arrive at either time.
thread_local Watch* current;

// The first thread's, found without the function call that a thread-local variable costs in a loaded library.
std::atomic<v8::Isolate*> first_isolate;
Watch* first_watch;

template <void (Watch::*kMethod)(), class... Ignored>
void Forward(v8::Isolate* isolate, Ignored...) {
  Watch* const watch = isolate == first_isolate.load(std::memory_order_relaxed) ? first_watch : current;
  if (watch != nullptr) (watch->*kMethod)();
}

}  // namespace

Watch& Watch::Of(v8::Isolate* isolate) {
  thread_local Watch* const watch = current = new Watch(isolate);
  return *watch;
}

Watch::Watch(v8::Isolate* isolate)
    : state(isolate),
      alarm(isolate),
      durations(isolate),
      overflow(isolate,
               [](v8::Isolate*, v8::Isolate::UseCounterFeature feature) {
                 if (feature == v8::Isolate::kErrorStackTraceLimit && current != nullptr) current->OverflowLanded();
               }),
      calls(isolate),
      memory(isolate, alarm, Forward<&Watch::MemoryGrew>),
      watchdog(isolate, state, alarm, calls, memory, Forward<&Watch::Interrupted>),
      isolate_(isolate),
      context_(isolate, isolate->GetCurrentContext()) {
  for (Slot slot : {kBudget, kDeadline, kScopeDeadline, kLookAfter}) state.Set(slot, INFINITY);
  state.Set(kPeriod, 100);
  if (v8::Isolate* none = nullptr; first_isolate.compare_exchange_strong(none, isolate)) first_watch = this;

  node::AddEnvironmentCleanupHook(
      isolate,
      [](void* self) {
        auto* watch = static_cast<Watch*>(self);
        watch->Shutdown();
        if (!watch->watching_callbacks_) return delete watch;
        watch->before_poll_.data = watch;
        uv_close(reinterpret_cast<uv_handle_t*>(&watch->before_poll_),
                 [](uv_handle_t* handle) { delete static_cast<Watch*>(handle->data); });
      },
      this);
}

// The watchdog must be gone before the isolate is, and process.exit() runs no cleanup hooks.
void Watch::ShutDownAtExit() {
  if (std::exchange(has_exit_hook_, true)) return;
  const auto exiting = [](void*) {
    if (current == nullptr) return;
    current->has_exit_hook_ = false;
    if (!current->signalling_) current->Shutdown();
  };
  node::AtExit(node::GetCurrentEnvironment(isolate_->GetCurrentContext()), exiting, nullptr);
}

// Node runs and forgets its exit hooks before a process signals itself, even with a signal that it survives.
v8::MaybeLocal<v8::Value> Watch::Signal(v8::Local<v8::Function> send) {
  const bool was_signalling = std::exchange(signalling_, true);
  const auto result = send->Call(isolate_->GetCurrentContext(), v8::Undefined(isolate_), 0, nullptr);
  signalling_ = was_signalling;
  ShutDownAtExit();
  return result;
}

void Watch::Shutdown() {
  watchdog.Stop();
  memory.Stop();
  overflow.Disarm();
  alarm.Set(0, 0);
  current = nullptr;
  if (first_isolate == isolate_) first_isolate = nullptr;
  context_.Reset();
  review_.Reset();
  settling_.Reset();
}

bool Watch::Start(v8::Local<v8::Function> review) {
  review_.Reset(isolate_, review);
  const auto pauses = v8::GCType(v8::kGCTypeAll & ~v8::kGCTypeProcessWeakCallbacks);
  isolate_->AddGCPrologueCallback(
      [](v8::Isolate*, v8::GCType type, v8::GCCallbackFlags) {
        if (current != nullptr) current->CollectionBegan(type);
      },
      pauses);
  isolate_->AddGCEpilogueCallback(
      [](v8::Isolate*, v8::GCType, v8::GCCallbackFlags) {
        if (current == nullptr) return;
        current->watchdog.Resume();
        current->memory.CollectionEnded();
      },
      pauses);
  ShutDownAtExit();
  return watchdog.Start();
}

// A collection clears up after everyone, so it is charged to nobody. Only a callback's second young collection, and
// those that follow, are of garbage that it made itself.
void Watch::CollectionBegan(v8::GCType type) {
  const bool is_young = (type & (v8::kGCTypeMarkSweepCompact | v8::kGCTypeIncrementalMarking)) == 0;
  collected_ |= !is_young;
  if (is_young && std::exchange(scavenged_serial_, state[kSerial]) == state[kSerial]) return;
  watchdog.Pause();
}

void Watch::WatchCallbacks() {
  if (std::exchange(watching_callbacks_, true)) return;
  AddHooks();
  uv_prepare_init(node::GetCurrentEventLoop(isolate_), &before_poll_);
  before_poll_.data = isolate_;
  uv_prepare_start(&before_poll_,
                   [](uv_prepare_t* handle) { Forward<&Watch::BeforePoll>(static_cast<v8::Isolate*>(handle->data)); });
  uv_unref(reinterpret_cast<uv_handle_t*>(&before_poll_));
  Begin();
}

void Watch::AddHooks() {
  isolate_->AddBeforeCallEnteredCallback(Forward<&Watch::CallEntered>);
  isolate_->AddCallCompletedCallback(Forward<&Watch::CallCompleted>);
  isolate_->AddMicrotasksCompletedCallback(Forward<&Watch::MicrotasksCompleted>, nullptr);
}

void Watch::BeforePoll() {
  // A call that began inside a property getter is never announced as complete.
  in_call_ = false;
  watchdog.End();
  watchdog.progress.CountTurn();
  state.Set(kLoopTurn, state[kLoopTurn] + 1);
  if (state[kSerial] - window_serial_ >= kWindowCallbacks) SampleIfBusy();
}

// Marking callbacks costs a busy server several percent, so there the hooks come off until a turn of the loop grows
// long or someone asks for the time. A callback's clock then starts up to one period late, and never early.
void Watch::SampleIfBusy() {
  const double wall = WallMs();
  const double callbacks = state[kSerial] - std::exchange(window_serial_, state[kSerial]);
  const bool is_busy = wall - std::exchange(window_began_at_, wall) < callbacks * kBusyGapMs;
  const bool needs_marks = state[kTimed] != 0 || state[kTracked] != 0 || state[kPursuing] != 0 ||
                           state[kTallying] == static_cast<int>(kEverything) || std::isfinite(state[kLookAfter]) ||
                           state[kDebuggable] != 0 || std::isfinite(state[kScopeDeadline]);
  if (!is_busy || needs_marks || state[kBudget] < kLeastSampledBudgetMs) return;
  // A loop that keeps no count of its idle time would look stuck while it waits.
  if (watchdog.progress.Read().idle_ns == 0) return;
  isolate_->RemoveBeforeCallEnteredCallback(Forward<&Watch::CallEntered>);
  isolate_->RemoveCallCompletedCallback(Forward<&Watch::CallCompleted>);
  isolate_->RemoveMicrotasksCompletedCallback(Forward<&Watch::MicrotasksCompleted>, nullptr);
  state.Set(kSampling, 1);
  alarm.Set(kBeat, 0);
  overflow.Disarm();
  watchdog.StartSampling();
}

void Watch::StopSampling() {
  if (state[kSampling] == 0) return;
  state.Set(kSampling, 0);
  AddHooks();
  // After a pause of the whole process, this first takes the pause off the clock.
  Now();
  const std::optional<double> stuck_since = watchdog.StopSampling();
  window_began_at_ = WallMs();
  const double now = watchdog.Begin(window_began_at_);
  // A review that waited out a native call may land as the next callback enters, which has used nothing yet.
  StartClock(stuck_since && FrameCount(2) > 1 ? std::min(*stuck_since, now) : now);
  unseen_ms_ = stuck_since ? state[kPeriod] : 0;
  EnterCall();
  call_is_a_guess_ = v8::MicrotasksScope::IsRunningMicrotasks(isolate_);
}

int Watch::FrameCount(int limit) {
  v8::HandleScope handles(isolate_);
  return v8::StackTrace::CurrentStackTrace(isolate_, limit, v8::StackTrace::kScriptName)->GetFrameCount();
}

void Watch::BeginAt(double wall) {
  const double now = watchdog.Begin(wall);
  // A callback that has ended counts even if it took no time, as while the clock waits after a pause.
  if (state[kTimed] != 0 && began_at_ != 0 && (ended_at_ != 0 || now > began_at_))
    durations.Add((ended_at_ != 0 ? ended_at_ : now) - began_at_);
  StartClock(now);
  overflow.Disarm();
  FillContinuationData(isolate_, context_);
}

void Watch::StartClock(double start) {
  if (state[kSighted] != 0) state.Set(kSightedMs, (ended_at_ != 0 ? ended_at_ : start) - began_at_ + unseen_ms_);
  state.Set(kSighted, 0);
  unseen_ms_ = 0;
  began_at_ = start;
  ended_at_ = 0;
  state.Set(kStart, start);
  state.Set(kDeadline, start + std::min(state[kBudget], state[kLookAfter]));
  state.Set(kSerial, state[kSerial] + 1);
  if (state[kPursuing] != 0) return alarm.Raise();
  if (alarm[kBeat] == 0) return;
  alarm.Set(kBeat, 0);
  state.Set(kBeatPeriod, 0);
}

// V8 announces every call from C++ as it enters, but only the outermost as it completes.
void Watch::CallEntered() {
  if (in_call_ || reviewing_ || v8::MicrotasksScope::IsRunningMicrotasks(isolate_)) return;
  Begin();
  EnterCall();
}

// The clock of the call's first callback has been started.
void Watch::EnterCall() {
  in_call_ = true;
  call_began_at_ = began_at_;
  late_drains_ = 0;
  sampled_async_id_ = -1;
  state.Set(kTurn, state[kTurn] + 1);
}

// The clock keeps running: Node drains the callback's promise continuations next.
void Watch::CallCompleted() {
  if (reviewing_) return;
  in_call_ = false;
  NoteEnd();
}

// Within one call, Node drains microtasks between timers, and also between the rounds of a nextTick chain.
// The first are separate callbacks and the second are not. Telling them apart is costly, so it starts only in a
// call that has grown long.
void Watch::MicrotasksCompleted() {
  // Node drains microtasks both from JavaScript and after a call has ended.
  if (std::exchange(call_is_a_guess_, false)) in_call_ = FrameCount(1) > 0;
  if (!in_call_) {
    if (watchdog.busy()) NoteEnd();
    return watchdog.End();
  }
  if (state[kTracked] != 0 || reviewing_) return;
  const double wall = WallMs();
  if (watchdog.Now(wall) - call_began_at_ < state[kPeriod] * kPeriodsInLongCall || ++late_drains_ == 1)
    return BeginAt(wall);
  v8::HandleScope handles(isolate_);
  if (Review(Occasion::kSeveralCallbacks)->IsTrue()) {
    late_drains_ = 0;
    Begin();
  }
}

// Gives null if the review throws, as it does at the stack limit.
v8::Local<v8::Value> Watch::Review(Occasion occasion, v8::Local<v8::Value> subject) {
  v8::Local<v8::Context> context = context_.Get(isolate_);
  v8::Context::Scope entered(context);
  // V8 forbids JavaScript while it builds an overflow's error, and from version 15 in an interrupt too.
  v8::Isolate::AllowJavascriptExecutionScope allowed(isolate_);
  v8::TryCatch quiet(isolate_);
  v8::Local<v8::Function> review = review_.Get(isolate_);
  v8::Local<v8::Value> arguments[] = {v8::Integer::New(isolate_, static_cast<int>(occasion)), subject};
  const v8::MaybeLocal<v8::Value> result = Reviewing([&]() -> v8::MaybeLocal<v8::Value> {
    if (!HasStackRoom(isolate_, review, 64)) return {};
    return review->Call(context, v8::Undefined(isolate_), subject.IsEmpty() ? 1 : 2, arguments);
  });
  // A termination that someone else asked for, such as worker.terminate(), must still land.
  if (quiet.HasTerminated()) isolate_->TerminateExecution();
  return result.FromMaybe(v8::Null(isolate_).As<v8::Value>());
}

void Watch::ReviewNextEntry() { isolate_->RequestInterrupt(Forward<&Watch::Interrupted>, nullptr); }

void Watch::Interrupted() {
  if (!reviewing_) ReviewInterrupted(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  watchdog.ReviewEnded();
}

void Watch::ReviewInterrupted(double depth) {
  overflow.Disarm();
  calls.NoteReview();
  StopSampling();
  if (watching_callbacks_ && !watchdog.busy()) return Begin();

  v8::HandleScope handles(isolate_);
  ReviewTally();
  const bool overdue = IsOverdue();
  if (!overdue && watching_callbacks_ && state[kTracked] == 0) {
    // Ticks that were queued together run with no drain between them. Only their ids tell them apart.
    const double id = node::AsyncHooksGetExecutionAsyncId(isolate_), previous = std::exchange(sampled_async_id_, id);
    if (state[kPrecise] != 0 || (previous > 0 && id > 0 && id != previous)) Review(Occasion::kSeveralCallbacks);
  }
  if (!overdue && state[kReviewsEarly] == 0) {
    if (watching_callbacks_ && v8::MicrotasksScope::IsRunningMicrotasks(isolate_)) Review(Occasion::kSample);
    return;
  }

  interrupted_realm_ = isolate_->GetCurrentContext();
  v8::Local<v8::Value> answer = Review(Occasion::kInterrupt, v8::Number::New(isolate_, depth));
  interrupted_realm_.Clear();
  if (answer->IsObject()) return calls.Stop(answer);
  const bool forces = answer->IsInt32() && answer.As<v8::Int32>()->Value() == static_cast<int>(Verdict::kForceOverflow);
  // A full collection may have marked the interrupted function for deoptimization, which needs stack.
  if (std::exchange(collected_, false) || !(forces || FailedAtStackLimit(answer))) return;
  v8::Context::Scope entered(context_.Get(isolate_));
  v8::Isolate::AllowJavascriptExecutionScope allowed(isolate_);
  Reviewing([&] { return overflow.Arm(review_.Get(isolate_)), true; });
  // A checkpoint that comes first must withdraw the overflow, since the end of a loop cannot take an exception.
  alarm.Raise();
}

void Watch::ReviewTally() {
  const std::optional<double> busy_ms = watchdog.TakeTally();
  if (!busy_ms) return;
  // A review that waited out a native call may land as the next callback enters, which had no part in that time.
  const double own_ms = std::min(*busy_ms, Now() - began_at_ + state[kPeriod]);
  Review(Occasion::kTally, v8::Number::New(isolate_, own_ms));
}

// Growth that comes at a bad moment stays unmeasured, so the next collection or poll asks again.
void Watch::MemoryGrew() {
  if (!reviewing_ && !overflow.armed()) {
    v8::HandleScope handles(isolate_);
    Review(Occasion::kGrowth, v8::Number::New(isolate_, reinterpret_cast<uintptr_t>(__builtin_frame_address(0))));
  }
  memory.ReviewEnded();
}

v8::Local<v8::Value> Watch::ErrorOfInterruptedRealm() {
  v8::Context::Scope entered(interrupted_realm_.IsEmpty() ? context_.Get(isolate_) : interrupted_realm_);
  return v8::Exception::Error(v8::String::Empty(isolate_));
}

// V8 is building the RangeError, and no frame has been unwound yet.
void Watch::OverflowLanded() {
  if (!overflow.Disarm()) return;
  v8::HandleScope handles(isolate_);
  Review(Occasion::kOverflowed);
}

void Watch::WatchRejections(bool on) {
  const v8::PromiseHook hook = [](v8::PromiseHookType type, v8::Local<v8::Promise> promise, v8::Local<v8::Value>) {
    if (current != nullptr) current->PromiseChanged(type, promise);
  };
  settling_.Reset();
  isolate_->SetPromiseHook(on ? hook : nullptr);
}

// V8 tells of a promise just before it settles, so its reason is read at the next event.
void Watch::PromiseChanged(v8::PromiseHookType type, v8::Local<v8::Promise> promise) {
  if (reviewing_) return;
  v8::HandleScope handles(isolate_);
  v8::Local<v8::Promise> settled = settling_.Get(isolate_);
  settling_.Reset(isolate_, type == v8::PromiseHookType::kResolve ? promise : v8::Local<v8::Promise>());
  if (!settled.IsEmpty() && settled->State() == v8::Promise::kRejected) Review(Occasion::kRejected, settled->Result());
}

bool Watch::IsOverdue() { return Now() >= std::min(state[kDeadline], state[kScopeDeadline]); }

// Overdue code with no stack left for a review gets the overflow that it was about to cause. That unwinds it to
// where a review fits.
bool Watch::FailedAtStackLimit(v8::Local<v8::Value> answer) {
  if (!answer->IsNull() || isolate_->IsExecutionTerminating()) return false;
  // A look for hot spots is no deadline.
  if (std::isfinite(state[kLookAfter]) && Now() < std::min(began_at_ + state[kBudget], state[kScopeDeadline]))
    return false;
  return state[kAuditing] == 0 ? IsOverdue() : Now() >= state[kScopeDeadline];
}

v8::Local<v8::Value> Watch::StackOverflow() {
  return v8::Exception::RangeError(v8::String::NewFromUtf8Literal(isolate_, "Maximum call stack size exceeded"));
}

void Watch::Checkpoint(Occasion occasion, v8::Local<v8::Value> subject) {
  if (reviewing_ || review_.IsEmpty()) return;
  overflow.Disarm();
  calls.NoteReview();
  StopSampling();
  if (occasion <= Occasion::kEntry) {
    if (memory.wants_review()) Review(Occasion::kGrowth);
    ReviewTally();
  }
  v8::Local<v8::Value> error = Review(occasion, subject);
  if (FailedAtStackLimit(error)) error = StackOverflow();
  if (error->IsObject()) isolate_->ThrowException(error);
}

}  // namespace stanchion::interrupt

#include "watchdog.h"

#include <signal.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::interrupt {

// All in milliseconds.
constexpr double kOverduePeriod = 0.4;
constexpr double kDozePeriod = 250;
constexpr double kIdleBeforeDoze = 100;
constexpr double kHurryFor = 1000;
// A deaf built-in gets as long as src/budgets/time/stall.ts gives other code to finish.
constexpr double kLeastWindow = 5;
constexpr double kPeriodsInWindow = 4;
// Code that cannot be reached for this long is in a system call or the like, and may stay there.
constexpr double kBackOffAfter = 100;
constexpr double kBackedOffPeriod = 10;
constexpr double kFollowUp = 1.5;
constexpr double kLeastLongCallback = 1;
constexpr double kLongestTallyPeriod = 25;

bool Watchdog::Start() {
  std::lock_guard guard(lock_);
  if (running_) return true;
  // The thread inherits this mask, so the program's signals go to the threads that expect them.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  auto run = [](void* self) -> void* { return static_cast<Watchdog*>(self)->Run(), nullptr; };
  running_ = pthread_create(&thread_, nullptr, run, this) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return running_;
}

void Watchdog::Stop() {
  {
    std::lock_guard guard(lock_);
    if (!running_) return;
    running_ = false;
  }
  lock_.Notify();
  pthread_join(thread_, nullptr);
}

double Watchdog::Period(double wall) const {
  const double usual = std::min(state_[kPeriod], state_[kLookAfter]);
  return wall < hurried_until_ ? std::min<double>(hurried_period_, usual) : usual;
}

void Watchdog::Hurry(double period, double wall) {
  if (!busy()) clock_.Mark(wall);
  if (period < Period(wall)) {
    SettleNow();
    hurried_period_ = period;
    hurried_until_ = wall + kHurryFor;
    Wake();
  } else if (period <= hurried_period_) {
    hurried_until_.store(wall + kHurryFor, std::memory_order_relaxed);
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (dozing_) Wake();
}

void Watchdog::Wake() {
  {
    std::lock_guard guard(lock_);
    dozing_ = false;
  }
  lock_.Notify();
}

void Watchdog::SettleNow() {
  std::lock_guard guard(lock_);
  const double wall = WallMs(), period = Period(wall);
  clock_.Settle(wall, period, 0);
  stale_after_ = wall + period;
}

void Watchdog::Pause() {
  std::lock_guard guard(lock_);
  const double wall = WallMs();
  clock_.Settle(wall, Period(wall), 0);
  paused_ = true;
}

void Watchdog::Resume() {
  std::lock_guard guard(lock_);
  if (std::exchange(paused_, false)) clock_.Excuse(WallMs());
}

void Watchdog::RequestReview(double wall) {
  if (review_queued_.exchange(true)) return;
  review_requested_at_ = wall;
  isolate_->RequestInterrupt(review_, nullptr);
}

void Watchdog::StartSampling() {
  {
    std::lock_guard guard(lock_);
    sampling_ = true;
  }
  if (dozing_) Wake();
}

std::optional<double> Watchdog::StopSampling() {
  std::lock_guard guard(lock_);
  sampling_ = false;
  const std::optional<double> since = std::exchange(stuck_since_, std::nullopt);
  return progress.Read() == last_progress_ ? since : std::nullopt;
}

// Gives the time to sleep, or nothing if the loop is stuck. That is noticed within one period.
std::optional<double> Watchdog::SampleLoop(double wall, double period) {
  const LoopProgress::Reading before = std::exchange(last_progress_, progress.Read());
  const bool was_asked = review_queued_;
  if (before.turns != last_progress_.turns) turned_at_ = wall;
  // A review ends the sampling, which a short gap between two bursts of work should not.
  const bool has_gone_idle = wall - turned_at_ >= kIdleBeforeDoze;
  if (before == last_progress_ || has_gone_idle) {
    alarm_.Raise();
    RequestReview(wall);
  }
  if (before == last_progress_) {
    dozing_ = false;
    if (stuck_since_) return std::nullopt;
    clock_.Skip(wall);
    stuck_since_ = clock_.At(wall);
    // If it is one callback that is long, the next sample is to find it while it still runs.
    return std::min(period / 2, kFollowUp);
  }
  stuck_since_.reset();
  clock_.Skip(wall);
  // In a loop that has gone idle, the next callback meets the review as it enters, and wakes this thread.
  dozing_ = was_asked && has_gone_idle;
  return dozing_ ? kDozePeriod : period / 2;
}

// Counts the time since the last sample as busy. True if it has just asked for a review of that.
bool Watchdog::CountBusyTime(double wall, double slept) {
  const double now = clock_.At(wall), since = std::exchange(counted_until_, now);
  if (state_[kTallying] == static_cast<int>(kNothing) || sampling_ || !busy()) return false;
  // A sample that a callback has woken this thread for is no chance meeting, and stands for no time.
  if (slept < kDozePeriod) untallied_ms_ = untallied_ms_ + std::clamp(now - since, 0.0, 2 * slept);
  // An optimized loop answers no interrupt, and has to be reached at its checkpoint.
  if (tally_due_ && now - state_[kStart] >= kLeastLongCallback) alarm_.Raise();
  const bool is_wanted =
      state_[kTallying] == static_cast<int>(kEverything) || now - state_[kStart] >= kLeastLongCallback;
  if (!is_wanted || wall - tallied_at_ < 0.8 * std::min(state_[kPeriod], kLongestTallyPeriod)) return false;
  tallied_at_ = wall;
  tally_due_ = true;
  RequestReview(wall);
  return true;
}

// Gives the time to sleep.
double Watchdog::Sample(double wall, double slept) {
  const double period = Period(wall);
  if (paused_) return std::min(period, kLeastWindow / 2);
  if (const auto sleep = sampling_ ? SampleLoop(wall, period) : std::nullopt) return *sleep;
  const bool same_callback = std::exchange(last_serial_, state_[kSerial]) == last_serial_;
  const auto watched = [&] { return busy_ || sampling_ || std::isfinite(state_[kScopeDeadline]); };

  if (!watched()) {
    // V8 runs some continuations, such as those of WebAssembly.compile, with no call that would announce them.
    if (clock_.Skip(wall) > 0.1 && same_callback && std::isfinite(state_[kBudget])) RequestReview(wall);
    counted_until_ = clock_.At(wall);
    dozing_ = same_callback && wall > hurried_until_;
    if (watched()) dozing_ = false;
    return dozing_ ? kDozePeriod : period;
  }

  // A thread that a debugger has paused is blocked too, but unlike Atomics.wait it answers no review.
  const bool maybe_paused = state_[kDebuggable] != 0 && review_queued_;
  clock_.Settle(wall, period, maybe_paused ? 0 : slept * 1.5);

  const double longest_sleep = CountBusyTime(wall, slept) ? std::min(period, kFollowUp) : period;
  const double own_deadline = sampling_ ? *stuck_since_ + state_[kBudget] : busy() ? state_[kDeadline] : INFINITY;
  const double deadline = std::min(own_deadline, state_[kScopeDeadline]);
  const double remaining = deadline - clock_.At(wall);
  if (remaining > 0) {
    // Two samples that are only a follow-up apart do not show that a callback is long.
    if (same_callback && (slept != kFollowUp || period <= kFollowUp)) RequestReview(wall);
    return std::clamp(remaining, kOverduePeriod / 2, longest_sleep);
  }

  alarm_.Raise();
  RequestReview(wall);
  const double unanswered = wall - review_requested_at_;
  // In audit mode only runWithTimeout may cut a call short.
  const double overdue = state_[kAuditing] == 0 ? -remaining : clock_.At(wall) - state_[kScopeDeadline];
  if (std::min(unanswered, overdue) > std::max(kLeastWindow, period * kPeriodsInWindow)) calls_.StopBlindly();
  return unanswered > kBackOffAfter ? kBackedOffPeriod : std::max(kOverduePeriod, state_[kBeatPeriod]);
}

void Watchdog::Run() {
  std::lock_guard guard(lock_);
  for (double sleep = 0; running_;) {
    const double wall = WallMs();
    sleep = Sample(wall, sleep);
    // While it dozes no JavaScript runs, and the next callback wakes it.
    if (!dozing_) sleep = std::min(sleep, memory_.Poll(wall));
    stale_after_ = wall + sleep + Period(wall);
    lock_.Wait(sleep);
  }
}

}  // namespace stanchion::interrupt

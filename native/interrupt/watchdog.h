// The thread that notices a passed deadline. It may not touch V8's heap, so it only raises the alarm, a flag that
// checkpoints read, and requests an interrupt. Every decision is made on the JavaScript thread, in a review. It sleeps
// between samples, so a deadline is noticed up to one period late, and an idle process costs almost nothing.
#pragma once

#include <node.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "loop-progress.h"
#include "memory-gauge.h"
#include "monitor.h"
#include "run-clock.h"
#include "state.h"
#include "stoppable-calls.h"

namespace stanchion::interrupt {

class Watchdog {
 public:
  Watchdog(v8::Isolate* isolate, State& state, Alarm& alarm, StoppableCalls& calls, MemoryGauge& memory,
           v8::InterruptCallback review)
      : progress(node::GetCurrentEventLoop(isolate)),
        isolate_(isolate),
        state_(state),
        alarm_(alarm),
        calls_(calls),
        memory_(memory),
        review_(review) {}

  bool Start();
  void Stop();

  // The rest is for the JavaScript thread.

  // The RunClock's time.
  double Now(double wall) {
    if (wall > stale_after_.load(std::memory_order_relaxed)) SettleNow();
    // Settling takes back time that was already read. The clock then waits rather than go backwards.
    return latest_reading_ = std::max(latest_reading_, clock_.At(wall));
  }

  // A callback begins. Gives the RunClock's time.
  double Begin(double wall) {
    // The steps of a chain share a budget, so what the earlier ones waited for a CPU must still come off the clock.
    if ((state_[kTracked] == 0 && state_[kPrecise] == 0) || !busy()) clock_.Mark(wall);
    // Sequentially consistent: either this sees `dozing_`, or the watchdog sees `busy_` before it dozes.
    if (!busy_.load(std::memory_order_relaxed)) busy_ = true;
    if (dozing_) Wake();
    return Now(wall);
  }

  void End() { busy_.store(false, std::memory_order_relaxed); }
  bool busy() const { return busy_.load(std::memory_order_relaxed); }

  // Samples at least this often for the next second, for a deadline that is nearer than usual.
  void Hurry(double period, double wall);

  // The next review is asked for only now, so that the program gets to run between any two.
  void ReviewEnded() { review_queued_ = false; }

  // Gives the busy time that the samples have found since the last call, if a review of it is due.
  std::optional<double> TakeTally() {
    if (!tally_due_.load(std::memory_order_relaxed)) return std::nullopt;
    tally_due_ = false;
    return untallied_ms_.exchange(0);
  }

  // The clock stands still between these two.
  void Pause();
  void Resume();

  // Callbacks are no longer announced. The watchdog asks for a review once the loop stops turning.
  void StartSampling();
  // Gives the time since when the loop is known to have been stuck, if it still is.
  std::optional<double> StopSampling();

  LoopProgress progress;

 private:
  void Run();
  double Sample(double wall, double slept);
  std::optional<double> SampleLoop(double wall, double period);
  bool CountBusyTime(double wall, double slept);
  void RequestReview(double wall);
  void SettleNow();
  void Wake();
  double Period(double wall) const;

  v8::Isolate* const isolate_;
  State& state_;
  Alarm& alarm_;
  StoppableCalls& calls_;
  MemoryGauge& memory_;
  const v8::InterruptCallback review_;

  double latest_reading_ = 0;
  std::atomic<bool> busy_{false}, dozing_{false}, review_queued_{false}, tally_due_{false};
  std::atomic<double> untallied_ms_{0};
  // Past this wall time the watchdog has overslept, as after SIGSTOP, and the clock cannot be trusted.
  std::atomic<double> stale_after_{0};
  std::atomic<double> hurried_period_{0}, hurried_until_{0};

  // The lock guards what follows, and the clock's Settle and Skip. The watchdog holds it except while it sleeps.
  Monitor lock_;
  RunClock clock_;
  pthread_t thread_{};
  bool running_ = false;
  bool sampling_ = false;
  bool paused_ = false;
  LoopProgress::Reading last_progress_{};
  double turned_at_ = 0;
  std::optional<double> stuck_since_;
  double last_serial_ = -1;
  double review_requested_at_ = 0;
  double counted_until_ = 0, tallied_at_ = 0;
};

}  // namespace stanchion::interrupt

// The clock that budgets are measured on. It stands still while its thread is stopped, throttled, waiting for a CPU or
// paused by a hypervisor. By the wall clock, an overloaded machine would time out innocent code, and by CPU time, a
// call that blocks would never time out.
#pragma once

#include <atomic>

#ifdef __APPLE__
#include <mach/mach.h>
#else
#include <time.h>
#endif

namespace stanchion::interrupt {

double WallMs();

// Construct it on the thread that it measures.
class RunClock {
 public:
  RunClock();
  ~RunClock();

  double At(double wall) const { return wall - excused_.load(std::memory_order_relaxed); }

  // Nothing before this moment is charged to the code that runs after it.
  void Mark(double wall) { mark_.store(wall, std::memory_order_relaxed); }

  // Takes the time since the last call that the thread did not run off the clock. Up to `blocked_credit` of it
  // stays on if the thread is blocked in a system call. Calls must not overlap.
  void Settle(double wall, double period, double blocked_credit);

  // Takes all the time since the last call off the clock.
  void Excuse(double wall);

  // Forgets the time since the last call. Gives the share of it that the thread spent on a CPU.
  double Skip(double wall);

 private:
  double CpuMs() const;
  // The same time, counted in timer ticks. It is 0 where the system has no such count.
  double TickedMs() const;
  double WithoutPauses(double cpu_used, bool is_new_callback);
  bool IsBlocked(double ran) const;

  std::atomic<double> excused_{0};
  std::atomic<double> mark_{0};
  double last_wall_;
  double last_cpu_;
  double last_ticked_ = 0;
  double ahead_of_ticks_ = 0;
#ifdef __APPLE__
  mach_port_t thread_;
#else
  clockid_t cpu_clock_;
  int stat_file_;
#endif
};

}  // namespace stanchion::interrupt

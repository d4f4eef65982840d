#include "run-clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace stanchion::interrupt {

// Ticks come at least every 10 ms, so a running thread's CPU time is never further ahead of them than this.
constexpr double kMostAheadOfTicks = 15;
// Should ticks ever miss a running thread, its timeout comes late rather than never.
constexpr double kLeastChargedShare = 0.05;

static double ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1e3 + time.tv_nsec * 1e-6;
}

double WallMs() { return ReadClock(CLOCK_MONOTONIC); }

#ifdef __APPLE__

static thread_basic_info_data_t InfoOf(mach_port_t thread) {
  thread_basic_info_data_t info{};
  mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
  thread_info(thread, THREAD_BASIC_INFO, reinterpret_cast<thread_info_t>(&info), &count);
  return info;
}

RunClock::RunClock() : last_wall_(WallMs()), thread_(pthread_mach_thread_np(pthread_self())) { last_cpu_ = CpuMs(); }
RunClock::~RunClock() = default;

double RunClock::CpuMs() const {
  auto info = InfoOf(thread_);
  return (info.user_time.seconds + info.system_time.seconds) * 1e3 +
         (info.user_time.microseconds + info.system_time.microseconds) * 1e-3;
}

double RunClock::TickedMs() const { return 0; }

bool RunClock::IsBlocked(double) const { return InfoOf(thread_).run_state == TH_STATE_WAITING; }

#else

RunClock::RunClock() : last_wall_(WallMs()), stat_file_(open("/proc/thread-self/stat", O_RDONLY | O_CLOEXEC)) {
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  last_cpu_ = CpuMs();
}

RunClock::~RunClock() {
  if (stat_file_ >= 0) close(stat_file_);
}

double RunClock::CpuMs() const { return ReadClock(cpu_clock_); }

// The two low bits of a CPU clock's id choose its kind, and 0 is Linux's CPUCLOCK_PROF.
double RunClock::TickedMs() const { return ReadClock(cpu_clock_ & ~3); }

bool RunClock::IsBlocked(double ran) const {
  char stat[96] = {};
  const char* name_end = pread(stat_file_, stat, sizeof stat - 1, 0) > 0 ? strrchr(stat, ')') : nullptr;
  // Without /proc, a thread that barely ran is the best sign there is.
  if (name_end == nullptr) return ran < 0.1;
  return name_end[2] == 'S' || name_end[2] == 'D';
}

#endif

// Read from another CPU, a thread's CPU clock runs on while a hypervisor has paused the thread's. No tick comes then.
double RunClock::WithoutPauses(double cpu_used, bool is_new_callback) {
  const double ticked = TickedMs();
  const double ahead = (is_new_callback ? 0 : ahead_of_ticks_) + cpu_used - (ticked - last_ticked_);
  last_ticked_ = ticked;
  if (ticked == 0) return cpu_used;
  ahead_of_ticks_ = std::clamp(ahead, 0.0, kMostAheadOfTicks);
  return std::max(cpu_used - std::max(0.0, ahead - kMostAheadOfTicks), cpu_used * kLeastChargedShare);
}

void RunClock::Settle(double wall, double period, double blocked_credit) {
  const double cpu = CpuMs();
  const double mark = mark_.load(std::memory_order_relaxed);
  const double span = wall - std::max(last_wall_, mark);
  double charge = WithoutPauses(cpu - last_cpu_, mark > last_wall_);
  if (blocked_credit > 0 && charge < span * 0.9 && IsBlocked(charge)) charge += blocked_credit;
  // Earlier callbacks used an unknown part of this CPU time, so a late sample must not pin it all on this one.
  if (mark > last_wall_) charge = std::min(charge, std::max(2 * period, charge - (mark - last_wall_)));
  if (charge < span) excused_.store(excused_.load() + span - charge);
  last_wall_ = wall;
  last_cpu_ = cpu;
}

void RunClock::Excuse(double wall) {
  excused_.store(excused_.load() + wall - last_wall_);
  Skip(wall);
}

double RunClock::Skip(double wall) {
  const double cpu = CpuMs();
  const double share = (cpu - last_cpu_) / std::max(wall - last_wall_, 1.0);
  last_wall_ = wall;
  last_cpu_ = cpu;
  last_ticked_ = TickedMs();
  ahead_of_ticks_ = 0;
  return share;
}

}  // namespace stanchion::interrupt

#include "last-words.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stanchion/v8.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstring>
#include <string>
#include <string_view>

namespace stanchion::interrupt {
namespace {

// Everything that a handler reads is plain static memory, since the heap may be exhausted or damaged by then.
struct LastLine {
  std::string_view cause;
  int signal;
  char text[512] = {};
  size_t time_at = 0;
};

// SIGSEGV is missing because Node handles it itself, for WebAssembly.
LastLine last_lines[] = {{"outOfMemory", 0}, {"SIGABRT", SIGABRT}, {"SIGTRAP", SIGTRAP},
                         {"SIGILL", SIGILL}, {"SIGBUS", SIGBUS},   {"SIGFPE", SIGFPE}};
std::atomic<int> log_descriptor = -1;
char log_path[PATH_MAX];
std::atomic<bool> has_spoken = false;
v8::OOMErrorCallback node_out_of_memory;

constexpr std::string_view kTimeField = "\"time\":\"";
constexpr size_t kTimeLength = sizeof "2000-01-01T00:00:00.000Z" - 1;
// A pipe that nobody reads must not keep a dying process alive.
constexpr int kLongestWaitMs = 200;

// Overwrites the digits of an ISO time. The C library's functions for that take locks.
void StampTime(char* text) {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{now.tv_sec / 86400}}};
  const auto put = [&](int width, long value) {
    for (int at = width; at-- > 0; value /= 10) text[at] = static_cast<char>('0' + value % 10);
    text += width + 1;
  };
  put(4, static_cast<int>(date.year()));
  put(2, static_cast<unsigned>(date.month()));
  put(2, static_cast<unsigned>(date.day()));
  put(2, now.tv_sec / 3600 % 24);
  put(2, now.tv_sec / 60 % 60);
  put(2, now.tv_sec % 60);
  put(3, now.tv_nsec / 1000000);
}

void WriteLastLine(LastLine& line) {
  if (has_spoken.exchange(true)) return;
  StampTime(line.text + line.time_at);
  // The log may have been rotated since its last line. The open descriptor serves when no other is free.
  const int fresh = *log_path ? open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0640) : -1;
  pollfd log = {fresh == -1 ? log_descriptor.load() : fresh, POLLOUT, 0};
  if (poll(&log, 1, kLongestWaitMs) != 1) return;
  [[maybe_unused]] const ssize_t written = write(log.fd, line.text, strlen(line.text));
}

// Whether returning from the handler runs the faulting instruction again. The process then dies of the very same fault.
bool RepeatsFault([[maybe_unused]] int signal, [[maybe_unused]] const siginfo_t& info, [[maybe_unused]] void* context) {
#if defined(__linux__) && defined(__x86_64__)
  if (signal == SIGTRAP) {
    if (info.si_code != SI_KERNEL) return false;
    // The processor has already stepped over the one byte of `int3`.
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]--;
    return true;
  }
#endif
#ifdef __linux__
  return info.si_code > 0 && !(signal == SIGBUS && info.si_code == BUS_MCEERR_AO);
#else
  return false;
#endif
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  const bool repeats = RepeatsFault(signal, *info, context);
  // The first process of a container survives these signals when another process sends them.
  if (!repeats && getpid() == 1 && info->si_pid != 1) return;
  for (LastLine& line : last_lines) {
    if (line.signal == signal) WriteLastLine(line);
  }
  ::signal(signal, SIG_DFL);
  // The signal is blocked until this handler returns, so a core dump shows the code that it first interrupted.
  if (!repeats) raise(signal);
}

// This does not wait for the signal, which a listener of the program's may have taken over. The last call is compiled
// as a jump, so the native stack that Node prints has no frame of ours.
void OnOutOfMemory(const char* location, const v8::OOMDetails& details) {
  WriteLastLine(last_lines[0]);
  node_out_of_memory(location, details);
}

// V8 does not tell which handler it has, so Node's is found by name. Without it, the abort is logged as a signal.
void HearOutOfMemory(v8::Isolate* isolate) {
  void* handler = dlsym(RTLD_DEFAULT, "_ZN4node15OOMErrorHandlerEPKcRKN2v810OOMDetailsE");
  node_out_of_memory = reinterpret_cast<v8::OOMErrorCallback>(handler);
  if (handler) isolate->SetOOMErrorHandler(OnOutOfMemory);
}

void HearFatalSignal(int signal) {
  struct sigaction action = {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void PrepareLastWords(const v8::FunctionCallbackInfo<v8::Value>& call) {
  With(call)
      .onVal([&](std::string cause, std::string text) {
        const size_t field_at = text.find(kTimeField);
        if (field_at == std::string::npos || field_at + kTimeField.size() + kTimeLength > text.size()) return;
        for (LastLine& line : last_lines) {
          if (line.cause != cause || text.size() >= sizeof line.text) continue;
          memcpy(line.text, text.c_str(), text.size() + 1);
          line.time_at = field_at + kTimeField.size();
          if (line.signal == 0) {
            HearOutOfMemory(call.GetIsolate());
          } else {
            HearFatalSignal(line.signal);
          }
        }
      })
      .orThrow();
}

void AimLastWords(const v8::FunctionCallbackInfo<v8::Value>& call) {
  With(call)
      .onVal([&](int32_t descriptor, std::string path) {
        log_descriptor = descriptor;
        if (path.size() < sizeof log_path) memcpy(log_path, path.c_str(), path.size() + 1);
      })
      .orThrow();
}

}  // namespace stanchion::interrupt

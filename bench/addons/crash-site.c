// An addon that prints the native stack when the process crashes, so that a crash can be matched with a finding.
#include <execinfo.h>
#include <node_api.h>
#include <signal.h>
#include <stddef.h>

static void PrintStack(int number) {
  void* frames[64];
  backtrace_symbols_fd(frames, backtrace(frames, 64), 2);
  raise(number);
}

NAPI_MODULE_INIT() {
  // The first call loads the unwinder, which a crashing process may no longer be able to do.
  void* frame;
  backtrace(&frame, 1);
  struct sigaction action = {.sa_handler = PrintStack, .sa_flags = SA_RESETHAND | SA_NODEFER};
  const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGTRAP, SIGILL, SIGFPE};
  for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++) sigaction(fatal[index], &action, NULL);
  return exports;
}

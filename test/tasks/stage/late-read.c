// Preloaded into Node, this holds a thread of the task pool back just after the kernel has given it bytes, as a busy
// machine or a CPU quota can.
#define _GNU_SOURCE
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t read(int fd, void *buffer, size_t length) {
  ssize_t count = syscall(SYS_read, fd, buffer, length);
  char thread[16] = "";
  if (count > 0 && prctl(PR_GET_NAME, thread) == 0 && strcmp(thread, "stanchion-fs") == 0) {
    struct timespec rest = {.tv_nsec = 600 * 1000 * 1000};
    while (nanosleep(&rest, &rest) != 0) continue;
  }
  return count;
}

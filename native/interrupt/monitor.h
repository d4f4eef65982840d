#pragma once

#include <uv.h>

namespace stanchion::interrupt {

// A mutex with a condition. Unlike the standard library's on older systems, its wait ignores steps of the wall clock.
class Monitor {
 public:
  Monitor() { uv_mutex_init(&mutex_), uv_cond_init(&condition_); }
  ~Monitor() { uv_cond_destroy(&condition_), uv_mutex_destroy(&mutex_); }

  void lock() { uv_mutex_lock(&mutex_); }
  void unlock() { uv_mutex_unlock(&mutex_); }

  void Wait(double ms) { uv_cond_timedwait(&condition_, &mutex_, static_cast<uint64_t>(ms * 1e6)); }
  void Notify() { uv_cond_signal(&condition_); }

 private:
  uv_mutex_t mutex_;
  uv_cond_t condition_;
};

}  // namespace stanchion::interrupt

// Tells from any thread whether an event loop has moved on, with no help from its callbacks.
#pragma once

#include <uv.h>

#include <atomic>

namespace stanchion::interrupt {

class LoopProgress {
 public:
  struct Reading {
    uint64_t turns, idle_ns;
    bool operator==(const Reading&) const = default;
  };

  explicit LoopProgress(uv_loop_t* loop) : loop_(loop) {}

  // Only the loop's own thread calls this.
  void CountTurn() { turns_.store(turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  // Two equal readings mean that the loop ran callbacks of one turn all the time in between.
  Reading Read() const { return {turns_.load(std::memory_order_relaxed), uv_metrics_idle_time(loop_)}; }

 private:
  uv_loop_t* const loop_;
  std::atomic<uint64_t> turns_{0};
};

}  // namespace stanchion::interrupt

// Measures memory, and asks for a review when it has grown by a step or V8 is about to run out of heap. In that case it
// first raises V8's limit, as a loan, so that there is room to throw. Every decision is made in src/budgets/memory.
#pragma once

#include <v8.h>

#include <atomic>
#include <unordered_map>

#include "state.h"

namespace stanchion::interrupt {

// Indexes into a Float64Array of bytes; src/host/interrupt.ts has the same list. JavaScript writes the first three.
enum Gauge {
  kStep,           // growth of this much earns a review
  kResidentAlarm,  // and so does a resident size above this
  kMappedAllowed,  // how much of the resident size may be mapped files. The rest of those is not counted
  kResident,       // 0 where it cannot be read
  kHeap,           // in use, without the young objects that no collection has seen yet
  kExternal,       // ArrayBuffers, and what addons have declared
  kLowest,         // the least that those two have added up to since the last measurement
  kYoung,          // the size of the young generation
  kHeapLimit,
  kRanOut,  // 1 if V8 would have ended the process since the last measurement
  kGaugeCount,
};

class MemoryGauge {
 public:
  MemoryGauge(v8::Isolate* isolate, Alarm& alarm, v8::InterruptCallback review)
      : readings(isolate), isolate_(isolate), alarm_(alarm), review_(review) {}
  ~MemoryGauge();

  void Start();
  // Call it while the isolate is still there.
  void Stop();
  // Fills in `readings`.
  void Measure();
  // Collects all garbage now.
  void Collect();
  // Takes back the heap that was lent, as far as it is free. If V8 runs out again, it gets more only if `lends_again`.
  void EndLoan(bool lends_again);
  void CollectionEnded();
  bool wants_review() const { return review_queued_; }
  void ReviewEnded() { review_queued_ = false; }

  // For the watchdog's thread. Gives the time within which it must ask again.
  double Poll(double wall);

  // These do what a WeakRef does, without keeping the object alive until the end of the callback.
  uint32_t Remember(v8::Local<v8::Object> object);
  bool IsAlive(uint32_t key) const;
  void Forget(uint32_t key) { remembered_.erase(key); }

  SharedArray<double, v8::Float64Array, kGaugeCount> readings;

 private:
  static size_t Lend(void* self, size_t current_limit, size_t initial_limit);
  double ReadResident() const;
  double ReadLevel(bool has_just_collected);
  void RequestReview();

  v8::Isolate* const isolate_;
  Alarm& alarm_;
  const v8::InterruptCallback review_;
  std::atomic<bool> started_{false}, review_queued_{false}, ran_out_{false};
  int statm_ = -1;
  bool lends_ = false;
  size_t initial_limit_ = 0;
  size_t young_space_ = 0;
  double survivors_ = 0, lowest_level_ = 0;
  std::atomic<double> lowest_resident_{0};
  double next_poll_ = 0;
  uint32_t last_key_ = 0;
  std::unordered_map<uint32_t, v8::Global<v8::Object>> remembered_;
};

// How many bytes of this range the system has yet to give memory to.
size_t CountAbsentBytes(const void* start, size_t length);

}  // namespace stanchion::interrupt

// What one JavaScript thread shares with its watchdog and with src/timeouts.
#pragma once

#include <v8.h>

#include <atomic>
#include <memory>

namespace stanchion::interrupt {

// Indexes into a Float64Array; src/host/interrupt.ts has the same list. Times are milliseconds on the RunClock.
// Only the JavaScript thread writes. The watchdog may read a stale mix, which costs at most a needless review.
enum Slot {
  kBudget,         // of each new callback
  kPeriod,         // between the watchdog's samples
  kStart,          // of the running callback
  kDeadline,       // of the running callback
  kScopeDeadline,  // of the innermost runWithTimeout
  kSerial,         // changes with each callback
  kTurn,           // changes with each call from the event loop
  kTracked,        // src/timeouts/continuations.ts is marking the boundaries within a call
  kCurious,        // review at each sample, not only past a deadline
  kDebuggable,     // a debugger may pause this thread
  kAuditing,       // nothing may be thrown
  kBlindStrikes,   // strike built-ins that poll for termination but never allow a review
  kTimed,          // someone reads the histogram of durations, which doubles the readings of the clock
  kSampling,       // callbacks are not being marked, so the slots of the running one are stale
  kPrecise,        // any call that grows long is to be tracked, not only one that holds several callbacks
  kSlotCount,
};

// A typed array whose memory outlives any JavaScript that holds it.
template <class Element, class View, size_t kLength>
class SharedArray {
 public:
  explicit SharedArray(v8::Isolate* isolate)
      : store_(v8::SharedArrayBuffer::NewBackingStore(isolate, kLength * sizeof(Element))),
        cells_(static_cast<std::atomic<Element>*>(store_->Data())) {}

  Element operator[](size_t index) const { return cells_[index].load(std::memory_order_relaxed); }
  void Set(size_t index, Element value) { cells_[index].store(value, std::memory_order_relaxed); }

  v8::Local<View> NewView(v8::Isolate* isolate) const {
    return View::New(v8::SharedArrayBuffer::New(isolate, store_), 0, kLength);
  }

 private:
  std::shared_ptr<v8::BackingStore> store_;
  std::atomic<Element>* cells_;
};

using State = SharedArray<double, v8::Float64Array, kSlotCount>;
// Every checkpoint reads this cell.
using Alarm = SharedArray<int32_t, v8::Int32Array, 1>;

}  // namespace stanchion::interrupt

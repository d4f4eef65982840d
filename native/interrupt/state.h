// What one JavaScript thread shares with its watchdog and with src/budgets/time.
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
  kDeadline,       // from when the running callback is watched closely
  kScopeDeadline,  // the same for the nearest runWithTimeout
  kSerial,         // changes with each callback
  kTurn,           // changes with each call from the event loop
  kTracked,        // src/budgets/time/continuations.ts is marking the boundaries within a call
  kReviewsEarly,   // review at each sample, not only past a deadline
  kDebuggable,     // a debugger may pause this thread
  kAuditing,       // only runWithTimeout may throw
  kTimed,          // someone reads the histogram of durations, which doubles the readings of the clock
  kSampling,       // callbacks are not being marked, so the slots of the running one are stale
  kPrecise,        // any call that grows long is to be tracked, not only one that holds several callbacks
  kBeatPeriod,     // between the samples of overdue code, if more than the watchdog's least
  kLoopTurn,       // counts the turns of the event loop, even while it is only sampled
  kPursuing,       // the next checkpoints are wanted, so each callback starts with the alarm raised
  kLookAfter,      // how soon a callback is reviewed, whatever its budget. It is finite while there are hot spots
  kTallying,       // a Tally
  kSighted,        // the running callback's length is wanted
  kSightedMs,      // the length of the last such callback
  kSlotCount,
};

// What the watchdog's samples of a busy loop are wanted for; src/host/interrupt.ts describes each.
enum Tally { kNothing, kLongCallbacks, kEverything };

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

// Indexes into an Int32Array that checkpoints read; src/host/interrupt.ts has the same list.
enum Cell {
  kBeat,        // 0 while all is well. Otherwise it changes with each of the watchdog's samples
  kTimedOut,    // some timeout has been thrown, so a `catch` may get one
  kLoopLooks,   // how many more new loops may ask for a review in this beat
  kEntryLooks,  // the same for functions that are being entered
  kCellCount,
};

class Alarm : public SharedArray<int32_t, v8::Int32Array, kCellCount> {
 public:
  using SharedArray::SharedArray;

  // Starts a new beat. Either thread may call it.
  void Raise() {
    // More would slow the code down so much that short work would seem long.
    constexpr int32_t kLooks = 2;
    // The number stays a small integer to V8, and is never 0.
    constexpr uint32_t kBeats = 1 << 29;
    Set(kLoopLooks, kLooks);
    Set(kEntryLooks, kLooks);
    Set(kBeat, beats_.fetch_add(1, std::memory_order_relaxed) % kBeats + 1);
  }

 private:
  std::atomic<uint32_t> beats_{0};
};

}  // namespace stanchion::interrupt

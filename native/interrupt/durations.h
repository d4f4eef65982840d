// A histogram of callback durations, in buckets that double from 1/16 ms.
#pragma once

#include <algorithm>
#include <bit>

#include "state.h"

namespace stanchion::interrupt {

class Durations {
 public:
  // The cell after the buckets holds the sum.
  static constexpr size_t kBuckets = 22;

  explicit Durations(v8::Isolate* isolate) : cells_(isolate) {}

  void Add(double ms) {
    ms = std::max(ms, 0.0);
    const size_t bucket = std::min<size_t>(std::bit_width(static_cast<uint64_t>(ms * 16)), kBuckets - 1);
    cells_.Set(bucket, cells_[bucket] + 1);
    cells_.Set(kBuckets, cells_[kBuckets] + ms);
  }

  v8::Local<v8::Float64Array> NewView(v8::Isolate* isolate) const { return cells_.NewView(isolate); }

 private:
  SharedArray<double, v8::Float64Array, kBuckets + 1> cells_;
};

}  // namespace stanchion::interrupt

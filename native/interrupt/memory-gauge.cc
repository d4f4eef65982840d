#include "memory-gauge.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace stanchion::interrupt {
namespace {

// Enough for the largest object that V8 can make, and a copy of it. Only what is used of it costs anything.
constexpr size_t kLoanBytes = size_t{2} << 30;
// One thread cannot fill fresh pages faster than this.
constexpr double kMostBytesPerMs = 4 << 20;
constexpr double kShortestPollMs = 2;
constexpr double kLongestPollMs = 25;

const size_t page_size = sysconf(_SC_PAGESIZE);

}  // namespace

MemoryGauge::~MemoryGauge() {
  if (statm_ != -1) close(statm_);
}

void MemoryGauge::Start() {
  // It stays open, since the program may have used up its descriptors by the time that memory runs short.
  statm_ = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  v8::HeapSpaceStatistics space;
  for (size_t index = 0; isolate_->GetHeapSpaceStatistics(&space, index); index++) {
    if (std::string_view(space.space_name()) == "new_space") young_space_ = index;
  }
  v8::HeapStatistics heap;
  isolate_->GetHeapStatistics(&heap);
  readings.Set(kHeapLimit, heap.heap_size_limit());
  EndLoan(true);
  Measure();
  started_ = true;
}

void MemoryGauge::Stop() {
  if (started_.exchange(false)) EndLoan(false);
  remembered_.clear();
}

double MemoryGauge::ReadResident() const {
  char text[128] = {};
  if (statm_ == -1 || pread(statm_, text, sizeof text - 1, 0) <= 0) return 0;
  char* at = text;
  double bytes[3];
  for (double& field : bytes) field = static_cast<double>(strtoull(at, &at, 10)) * page_size;
  const double resident = bytes[1], mapped = bytes[2];
  return resident - mapped + std::min(mapped, readings[kMappedAllowed]);
}

double MemoryGauge::ReadLevel(bool has_just_collected) {
  v8::HeapStatistics heap;
  v8::HeapSpaceStatistics young;
  isolate_->GetHeapStatistics(&heap);
  isolate_->GetHeapSpaceStatistics(&young, young_space_);
  if (has_just_collected) survivors_ = young.space_used_size();
  readings.Set(kHeap, static_cast<double>(heap.used_heap_size()) - young.space_used_size() + survivors_);
  readings.Set(kExternal, heap.external_memory());
  readings.Set(kYoung, young.space_used_size() + young.space_available_size());
  const double level = readings[kHeap] + readings[kExternal];
  lowest_level_ = std::min(lowest_level_, level);
  return level;
}

void MemoryGauge::Measure() {
  const double level = ReadLevel(false);
  readings.Set(kLowest, std::exchange(lowest_level_, level));
  readings.Set(kResident, lowest_resident_ = ReadResident());
  readings.Set(kRanOut, ran_out_.exchange(false));
}

void MemoryGauge::RequestReview() {
  if (!review_queued_.exchange(true)) isolate_->RequestInterrupt(review_, nullptr);
}

void MemoryGauge::CollectionEnded() {
  if (!started_) return;
  const double level = ReadLevel(true);
  if (ran_out_ || level - lowest_level_ >= readings[kStep]) RequestReview();
}

double MemoryGauge::Poll(double wall) {
  if (!started_) return INFINITY;
  if (wall < next_poll_ - kShortestPollMs / 2) return next_poll_ - wall;
  const double resident = ReadResident(), room = readings[kResidentAlarm] - resident;
  if (resident < lowest_resident_) lowest_resident_ = resident;
  // An optimized loop answers no interrupt, and has to be reached at its checkpoint.
  if (review_queued_ || room < 0) alarm_.Raise();
  if (ran_out_ || room < 0 || resident - lowest_resident_ >= readings[kStep]) RequestReview();
  const double wait = review_queued_ ? kShortestPollMs
                                     : std::clamp(std::min(room, readings[kStep] * 8) / kMostBytesPerMs,
                                                  kShortestPollMs, kLongestPollMs);
  next_poll_ = wall + wait;
  return wait;
}

// V8 calls this just before it would end the process. The error needs room to be thrown and handled in.
size_t MemoryGauge::Lend(void* self, size_t current_limit, size_t initial_limit) {
  auto* gauge = static_cast<MemoryGauge*>(self);
  if (gauge->initial_limit_ == 0) gauge->initial_limit_ = initial_limit;
  gauge->readings.Set(kHeapLimit, gauge->initial_limit_);
  gauge->ran_out_ = true;
  gauge->RequestReview();
  gauge->alarm_.Raise();
  // Code that has used up a whole loan cannot be reached, and must not take the machine with it.
  return std::max(current_limit, gauge->initial_limit_ + kLoanBytes);
}

void MemoryGauge::EndLoan(bool lends_again) {
  // V8 lowers its limit only as a callback is removed, and never below a quarter more than is in use.
  if (!lends_) isolate_->AddNearHeapLimitCallback(Lend, this);
  isolate_->RemoveNearHeapLimitCallback(Lend, initial_limit_);
  if ((lends_ = lends_again)) isolate_->AddNearHeapLimitCallback(Lend, this);
}

void MemoryGauge::Collect() {
  isolate_->MemoryPressureNotification(v8::MemoryPressureLevel::kCritical);
  isolate_->MemoryPressureNotification(v8::MemoryPressureLevel::kNone);
}

uint32_t MemoryGauge::Remember(v8::Local<v8::Object> object) {
  v8::Global<v8::Object>& handle = remembered_[++last_key_];
  handle.Reset(isolate_, object);
  handle.SetWeak();
  return last_key_;
}

bool MemoryGauge::IsAlive(uint32_t key) const {
  const auto found = remembered_.find(key);
  return found != remembered_.end() && !found->second.IsEmpty();
}

size_t CountAbsentBytes([[maybe_unused]] const void* start, [[maybe_unused]] size_t length) {
  size_t absent = 0;
#ifdef __linux__
  unsigned char present[4096];
  const uintptr_t end = reinterpret_cast<uintptr_t>(start) + length;
  for (uintptr_t at = reinterpret_cast<uintptr_t>(start) / page_size * page_size; at < end;) {
    const size_t pages = std::min(sizeof present, (end - at + page_size - 1) / page_size);
    if (mincore(reinterpret_cast<void*>(at), pages * page_size, present) != 0) break;
    absent += page_size * std::count_if(present, present + pages, [](unsigned char page) { return (page & 1) == 0; });
    at += pages * page_size;
  }
#endif
  return absent;
}

}  // namespace stanchion::interrupt

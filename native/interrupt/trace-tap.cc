#include "trace-tap.h"

#include <node.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

namespace stanchion::interrupt::trace_tap {
namespace {

using v8::platform::tracing::TraceBuffer;
using v8::platform::tracing::TraceConfig;
using v8::platform::tracing::TraceObject;
using Controller = v8::platform::tracing::TracingController;

constexpr char kCategory[] = "v8.execute";
constexpr uint64_t kOurHandle = UINT64_MAX;

// The controller's public methods would destroy Node's buffer and call into JavaScript. Its fields are in the
// public header, and an explicit instantiation may name private members.
template <class Tag, auto kMember>
struct Expose {
  friend auto& Field(Tag, Controller* controller) { return controller->*kMember; }
};
struct BufferField {
  friend auto& Field(BufferField, Controller*);
};
struct ConfigField {
  friend auto& Field(ConfigField, Controller*);
};
struct RecordingField {
  friend auto& Field(RecordingField, Controller*);
};
template struct Expose<BufferField, &Controller::trace_buffer_>;
template struct Expose<ConfigField, &Controller::trace_config_>;
template struct Expose<RecordingField, &Controller::recording_>;

thread_local ScopeObserver* observer;

// Stands in front of Node's buffer, and passes on every event that is not for an observer.
class Tap final : public TraceBuffer {
 public:
  explicit Tap(TraceBuffer* inner) : inner_(inner) { installed = this; }
  // Node replaces the buffer when `trace_events` starts. The next Open puts a tap back.
  ~Tap() override { installed = nullptr; }

  TraceObject* AddTraceEvent(uint64_t* handle) override {
    if (observer == nullptr || !observer->IsObserving()) return inner_ ? inner_->AddTraceEvent(handle) : nullptr;
    *handle = kOurHandle;
    return observer->ScopeOpened();
  }

  TraceObject* GetEventByHandle(uint64_t handle) override {
    if (handle != kOurHandle) return inner_ ? inner_->GetEventByHandle(handle) : nullptr;
    if (observer != nullptr) observer->ScopeClosed();
    return nullptr;
  }

  bool Flush() override { return !inner_ || inner_->Flush(); }

  static inline std::atomic<Tap*> installed{nullptr};

 private:
  std::unique_ptr<TraceBuffer> inner_;
};

// Never destroyed: watchdogs may outlive static destructors.
std::mutex& tap_lock = *new std::mutex;
int open_count;
// Set while the controller records only for the tap. Node aborts if it finds a recording that it did not start.
const TraceConfig* borrowed_config;
const TraceConfig* empty_config;

// Compiler threads read these fields with no lock, so this is one store and frees nothing.
template <class T>
T* Replace(std::unique_ptr<T>& field, T* value) {
  std::unique_ptr<T> other(value);
  std::atomic_thread_fence(std::memory_order_release);
  field.swap(other);
  static_cast<void>(other.release());
  return value;
}

Controller* TheController() { return static_cast<Controller*>(node::GetTracingController()); }

void SetCategory(bool enabled) {
  auto* flag = const_cast<uint8_t*>(TheController()->GetCategoryGroupEnabled(kCategory));
  __atomic_store_n(flag, enabled ? Controller::ENABLED_FOR_RECORDING : 0, __ATOMIC_RELAXED);
}

// Some builds of Node do not export IsCategoryGroupEnabled.
bool IncludesCategory(const TraceConfig& config) {
  const auto& categories = config.GetEnabledCategories();
  return std::find(categories.begin(), categories.end(), kCategory) != categories.end();
}

}  // namespace

bool IsAvailable() { return TheController() != nullptr; }

void Observe(ScopeObserver* next) { observer = next; }

void Open() {
  std::lock_guard guard(tap_lock);
  Controller* controller = TheController();
  auto& buffer = Field(BufferField{}, controller);
  if (Tap::installed == nullptr) Replace<TraceBuffer>(buffer, new Tap(buffer.get()));
  if (!Field(RecordingField{}, controller)) {
    if (empty_config == nullptr || Field(ConfigField{}, controller).get() != empty_config) {
      empty_config = Replace(Field(ConfigField{}, controller), new TraceConfig);
    }
    borrowed_config = empty_config;
    Field(RecordingField{}, controller) = true;
  }
  open_count++;
  SetCategory(true);
}

void Close() {
  std::lock_guard guard(tap_lock);
  if (--open_count > 0) return;
  Controller* controller = TheController();
  const TraceConfig* config = Field(ConfigField{}, controller).get();
  if (config == std::exchange(borrowed_config, nullptr)) Field(RecordingField{}, controller) = false;
  SetCategory(Field(RecordingField{}, controller) && IncludesCategory(*config));
}

}  // namespace stanchion::interrupt::trace_tap

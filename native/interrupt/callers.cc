#include "callers.h"

#include <node.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

namespace stanchion::interrupt {
namespace {

Script TraceCaller(v8::Isolate* isolate) {
  auto trace = v8::StackTrace::CurrentStackTrace(isolate, 2, v8::StackTrace::kScriptName);
  if (trace->GetFrameCount() < 2) return {};
  v8::Local<v8::StackFrame> frame = trace->GetFrame(isolate, 1);
  return frame->IsEval() ? Script{} : Script{frame->GetScriptName(), frame->GetScriptId()};
}

// Two return addresses in compiled JavaScript fix the two innermost functions, whatever was inlined. They keep their
// meaning until the garbage collector moves or frees code.
class KnownCallers {
 public:
  explicit KnownCallers(v8::Isolate* isolate) : isolate_(isolate) {
    isolate->GetCodeRange(&code_start_, &code_length_);
    // V8 fills the range from its start, and copies its built-ins to its end, or to the 128 MB mark on Arm.
    code_length_ = std::min<size_t>(code_length_, 128 << 20) / 2;
    isolate->AddGCEpilogueCallback(Forget, this);
  }
  ~KnownCallers() { isolate_->RemoveGCEpilogueCallback(Forget, this); }

  Script Find() {
    const std::optional<Site> site = CurrentSite();
    if (!site) return TraceCaller(isolate_);
    Entry& entry = entries_[Hash(*site) % entries_.size()];
    if (entry.site == *site && entry.collections == collections_) return {entry.name.Get(isolate_), entry.id};
    // Taking the trace may collect garbage, and then this entry is stale from the start.
    entry.site = *site;
    entry.collections = collections_;
    const Script script = TraceCaller(isolate_);
    entry.name.Reset(isolate_, script.name);
    entry.id = script.id;
    return script;
  }

 private:
  // The innermost frames' addresses, as far as the second in compiled JavaScript. The rest are null.
  using Site = std::array<void*, 4>;
  struct Entry {
    Site site{};
    uint64_t collections = 0;
    v8::Global<v8::String> name;
    int id = 0;
  };

  static void Forget(v8::Isolate*, v8::GCType, v8::GCCallbackFlags, void* self) {
    static_cast<KnownCallers*>(self)->collections_++;
  }

  static uint64_t Hash(const Site& site) {
    uint64_t hash = 0;
    for (const void* address : site) hash = (hash + reinterpret_cast<uintptr_t>(address)) * 0x9e3779b97f4a7c15;
    return hash >> 32;
  }

  // False for a built-in such as `map`, whose address is the same for all of its callers.
  bool IsCompiledScript(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(code_start_) < code_length_;
  }

  std::optional<Site> CurrentSite() const {
    // V8 starts from the frame that it left JavaScript by, and needs only a lower bound for the stack.
    v8::RegisterState registers;
    registers.sp = &registers;
    Site site{};
    v8::SampleInfo sample;
    for (const size_t depth : {size_t{2}, site.size()}) {
      isolate_->GetStackSample(registers, site.data(), depth, &sample);
      for (size_t index = 0, compiled = 0; index < sample.frames_count; index++) {
        if (!IsCompiledScript(site[index]) || ++compiled < 2) continue;
        std::fill(site.begin() + index + 1, site.end(), nullptr);
        return site;
      }
    }
    return {};
  }

  v8::Isolate* const isolate_;
  void* code_start_;
  size_t code_length_;
  uint64_t collections_ = 0;
  std::array<Entry, 256> entries_;
};

thread_local KnownCallers* known_callers;
thread_local bool has_shut_down;

}  // namespace

Script CallerScript(v8::Isolate* isolate) {
  if (known_callers != nullptr) return known_callers->Find();
  if (!has_shut_down) {
    known_callers = new KnownCallers(isolate);
    node::AddEnvironmentCleanupHook(
        isolate,
        [](void*) {
          delete std::exchange(known_callers, nullptr);
          has_shut_down = true;
        },
        nullptr);
  }
  return TraceCaller(isolate);
}

}  // namespace stanchion::interrupt

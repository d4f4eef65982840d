// Throws a catchable error into code that reaches no checkpoint, with V8's public API alone.
//
// V8 can only terminate running code, which skips `catch` and `finally`. But it throws an ordinary RangeError when
// the stack overflows, and it lets the limit be moved. So this moves the limit up to the interrupted code, and
// puts it back while V8 builds that error. src/budgets/time/overflow.ts turns the RangeError into the TimeoutError.
#pragma once

#include <v8.h>

#include <cstdint>

namespace stanchion::interrupt {

class ForcedOverflow {
 public:
  // V8 calls `on_use` as it builds an error, unless the realm's Error.stackTraceLimit has its default value.
  ForcedOverflow(v8::Isolate* isolate, v8::Isolate::UseCounterCallback on_use);

  // Call it from an interrupt. `idle` is a function that returns at once.
  void Arm(v8::Local<v8::Function> idle);

  bool armed() const { return armed_; }

  // Puts the limit back. False if it had not been moved.
  bool Disarm() {
    if (!armed_) return false;
    armed_ = false;
    isolate_->SetStackLimit(usual_limit_);
    return true;
  }

 private:
  uintptr_t MeasureLimit(v8::Local<v8::Function> idle) const;

  v8::Isolate* const isolate_;
  const v8::Isolate::UseCounterCallback on_use_;
  // The system's stack ends above this address, whatever --stack-size has told V8.
  uintptr_t lowest_safe_ = 0;
  uintptr_t usual_limit_ = 0;
  bool armed_ = false;
};

}  // namespace stanchion::interrupt

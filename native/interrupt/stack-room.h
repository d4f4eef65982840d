// V8 does not tell its stack limit, so these call a function from further down and see whether that overflows.
// The function gets no arguments, and must return at once. Call them inside a TryCatch.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// Go down in steps no longer than this, because V8 ends the process if it finds itself some 40 KB past its limit.
constexpr size_t kStackStep = 8 * 1024;

[[gnu::noinline]] inline bool CanCallFromBelow(v8::Isolate* isolate, v8::Local<v8::Function> idle, size_t bytes) {
  void* const gap = __builtin_alloca(bytes);
  const bool fits = !idle->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 0, nullptr).IsEmpty();
  asm volatile("" : : "r"(gap) : "memory");
  return fits;
}

// Right at the limit, V8 ends the process if it has to compile a regexp, so hooks ask for room first.
inline bool HasStackRoom(v8::Isolate* isolate, v8::Local<v8::Function> idle, size_t kilobytes) {
  for (size_t bytes = 0; bytes <= kilobytes * 1024; bytes += kStackStep) {
    if (!CanCallFromBelow(isolate, idle, bytes)) return false;
  }
  return true;
}

}  // namespace stanchion::interrupt

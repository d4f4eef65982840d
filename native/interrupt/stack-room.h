#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// Whether JavaScript that is called from here has this much stack. Right at the limit, V8 ends the process if it has
// to compile a regexp. V8 does not tell its limit, so `function` is called from that far down, with no arguments,
// and must return at once. Call it inside a TryCatch.
template <size_t kKilobytes>
[[gnu::noinline]] bool HasStackRoom(v8::Isolate* isolate, v8::Local<v8::Function> function) {
  char gap[kKilobytes * 1024];
  asm volatile("" : : "r"(gap) : "memory");
  return !function->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 0, nullptr).IsEmpty();
}

}  // namespace stanchion::interrupt

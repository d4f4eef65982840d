#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// Whether JavaScript that is called from here has this much stack. Right at the limit, V8 ends the process if it has
// to compile a regexp. V8 does not tell its limit, so `function` is called from that far down, with no arguments,
// and must return at once. Call it inside a TryCatch.
template <size_t kKilobytes>
bool HasStackRoom(v8::Isolate* isolate, v8::Local<v8::Function> function) {
  if (function->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 0, nullptr).IsEmpty()) return false;
  if constexpr (kKilobytes == 0) {
    return true;
  } else {
    // In short steps, because V8 also ends the process if it finds itself some 40 KB past its limit.
    constexpr size_t kStep = 8;
    return [&]() __attribute__((noinline)) {
      char gap[kStep * 1024];
      const bool has_room = HasStackRoom<kKilobytes - kStep>(isolate, function);
      asm volatile("" : : "r"(gap) : "memory");
      return has_room;
    }
    ();
  }
}

}  // namespace stanchion::interrupt

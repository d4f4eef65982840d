// Two of V8's per-isolate hooks, each chained in front of Node's own.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// `hook` gets the source of each `eval` and Function constructor call, and returns the source to compile.
// Gives false if this Node build does not allow it.
bool OnGeneratedCode(v8::Isolate* isolate, v8::Local<v8::Function> hook);

// `hook` gets an error and its call sites before they are formatted, and may edit the list in place.
void OnStackTrace(v8::Isolate* isolate, v8::Local<v8::Function> hook);

}  // namespace stanchion::interrupt

// Names the script that called a guard, for guards that run too often to take a stack trace each time.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// The script that called the running JavaScript function. Empty for generated code, and where there is no caller.
v8::MaybeLocal<v8::String> CallerScript(v8::Isolate* isolate);

}  // namespace stanchion::interrupt

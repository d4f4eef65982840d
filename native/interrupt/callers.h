// Names the script that called a guard, for guards that run too often to take a stack trace each time.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

struct Script {
  v8::Local<v8::String> name;
  // Tells apart the copies of one file.
  int id = 0;
};

// The script that called the running JavaScript function. Empty for generated code, and where there is no caller.
Script CallerScript(v8::Isolate* isolate);

}  // namespace stanchion::interrupt

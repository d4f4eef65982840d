// Reads the stack, innermost frame first. No program code runs, unlike with Error.stack. Each takes a limit.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// Gives script names, with '' for generated code.
void StackFiles(const v8::FunctionCallbackInfo<v8::Value>& call);

// Gives four values for each frame: the names of its script and its function, its line and its column.
void StackFrames(const v8::FunctionCallbackInfo<v8::Value>& call);

}  // namespace stanchion::interrupt

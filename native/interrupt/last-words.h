// Writes one last line to the event log when the process aborts, and no JavaScript can run any more.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

// Both are for the main thread only. src/host/interrupt.ts describes their arguments.
void PrepareLastWords(const v8::FunctionCallbackInfo<v8::Value>& call);
void AimLastWords(const v8::FunctionCallbackInfo<v8::Value>& call);

}  // namespace stanchion::interrupt

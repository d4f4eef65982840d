// The one value that V8 carries from running code to the promise continuations that it queues.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

void GetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call);
void SetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call);

}  // namespace stanchion::interrupt

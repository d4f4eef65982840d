// The one value that V8 carries from running code to the promise continuations that it queues.
#pragma once

#include <v8.h>

namespace stanchion::interrupt {

void GetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call);
void SetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call);
void KeepRejectionData(const v8::FunctionCallbackInfo<v8::Value>& call);
void GetContinuationDataAtRejection(const v8::FunctionCallbackInfo<v8::Value>& call);

// V8 11 lets a continuation that was queued with no data see whatever the one before it has set. So there, between
// callbacks, this puts null in place of no data.
void FillContinuationData(v8::Isolate* isolate, const v8::Global<v8::Context>& context);

}  // namespace stanchion::interrupt

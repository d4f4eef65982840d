#include "continuation-data.h"

#include <node.h>

namespace stanchion::interrupt {
namespace {

v8::Local<v8::Value> CurrentData(v8::Isolate* isolate) {
#if V8_MAJOR_VERSION >= 14
  const v8::Local<v8::Data> data = isolate->GetContinuationPreservedEmbedderDataV2();
  return data->IsValue() ? data.As<v8::Value>() : v8::Undefined(isolate).As<v8::Value>();
#elif V8_MAJOR_VERSION >= 12
  return isolate->GetContinuationPreservedEmbedderData();
#else
  return isolate->GetCurrentContext()->GetContinuationPreservedEmbedderData();
#endif
}

v8::Local<v8::Private> RejectionKey(v8::Isolate* isolate) {
  return v8::Private::ForApi(isolate, v8::String::NewFromUtf8Literal(isolate, "stanchion.rejectedIn"));
}

// Node reports a rejection long after it, and before Node 24 has forgotten by then what code was running.
void PromiseRejected(v8::PromiseRejectMessage message) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  if (message.GetEvent() == v8::kPromiseRejectWithNoHandler && isolate->InContext()) {
    v8::HandleScope handles(isolate);
    const v8::Local<v8::Value> data = CurrentData(isolate);
    if (data->IsObject())
      message.GetPromise()->SetPrivate(isolate->GetCurrentContext(), RejectionKey(isolate), data).IsJust();
  }
  node::PromiseRejectCallback(message);
}

}  // namespace

void GetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call) {
  call.GetReturnValue().Set(CurrentData(call.GetIsolate()));
}

void KeepRejectionData(const v8::FunctionCallbackInfo<v8::Value>& call) {
  call.GetIsolate()->SetPromiseRejectCallback(PromiseRejected);
}

void GetContinuationDataAtRejection(const v8::FunctionCallbackInfo<v8::Value>& call) {
  v8::Isolate* isolate = call.GetIsolate();
  v8::Local<v8::Value> data;
  if (call[0]->IsPromise() &&
      call[0].As<v8::Promise>()->GetPrivate(isolate->GetCurrentContext(), RejectionKey(isolate)).ToLocal(&data)) {
    call.GetReturnValue().Set(data);
  }
}

void SetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call) {
  v8::Isolate* isolate = call.GetIsolate();
#if V8_MAJOR_VERSION >= 14
  isolate->SetContinuationPreservedEmbedderDataV2(call[0]);
#elif V8_MAJOR_VERSION >= 12
  isolate->SetContinuationPreservedEmbedderData(call[0]);
#else
  isolate->GetCurrentContext()->SetContinuationPreservedEmbedderData(call[0]);
#endif
}

void FillContinuationData([[maybe_unused]] v8::Isolate* isolate,
                          [[maybe_unused]] const v8::Global<v8::Context>& context) {
#if V8_MAJOR_VERSION < 12
  v8::HandleScope handles(isolate);
  const v8::Local<v8::Context> realm = context.Get(isolate);
  if (realm->GetContinuationPreservedEmbedderData()->IsUndefined()) {
    realm->SetContinuationPreservedEmbedderData(v8::Null(isolate));
  }
#endif
}

}  // namespace stanchion::interrupt

#include "continuation-data.h"

namespace stanchion::interrupt {

void GetContinuationData(const v8::FunctionCallbackInfo<v8::Value>& call) {
  v8::Isolate* isolate = call.GetIsolate();
#if V8_MAJOR_VERSION >= 14
  const v8::Local<v8::Data> data = isolate->GetContinuationPreservedEmbedderDataV2();
  if (data->IsValue()) call.GetReturnValue().Set(data.As<v8::Value>());
#elif V8_MAJOR_VERSION >= 12
  call.GetReturnValue().Set(isolate->GetContinuationPreservedEmbedderData());
#else
  call.GetReturnValue().Set(isolate->GetCurrentContext()->GetContinuationPreservedEmbedderData());
#endif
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

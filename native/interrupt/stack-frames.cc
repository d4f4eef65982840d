#include "stack-frames.h"

#include <stanchion/v8.h>

#include <vector>

namespace stanchion::interrupt {
namespace {

template <bool kWithPlaces>
void ListFrames(const v8::FunctionCallbackInfo<v8::Value>& call) {
  With(call)
      .onVal([&](uint16_t limit) {
        v8::Isolate* isolate = call.GetIsolate();
        const auto or_empty = [&](v8::Local<v8::String> text) {
          return text.IsEmpty() ? v8::String::Empty(isolate) : text;
        };
        const auto trace = v8::StackTrace::CurrentStackTrace(isolate, limit, v8::StackTrace::kScriptName);
        std::vector<v8::Local<v8::Value>> values;
        for (int index = 0; index < trace->GetFrameCount(); index++) {
          const v8::Local<v8::StackFrame> frame = trace->GetFrame(isolate, index);
          values.push_back(or_empty(frame->GetScriptName()));
          if (!kWithPlaces) continue;
          v8::Location place = frame->GetLocation();
          values.push_back(or_empty(frame->GetFunctionName()));
          values.push_back(v8::Integer::New(isolate, place.GetLineNumber()));
          values.push_back(v8::Integer::New(isolate, place.GetColumnNumber()));
        }
        call.GetReturnValue().Set(v8::Array::New(isolate, values.data(), values.size()));
      })
      .orThrow();
}

}  // namespace

void StackFiles(const v8::FunctionCallbackInfo<v8::Value>& call) { ListFrames<false>(call); }
void StackFrames(const v8::FunctionCallbackInfo<v8::Value>& call) { ListFrames<true>(call); }

}  // namespace stanchion::interrupt

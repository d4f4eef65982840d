// Bindings with the usual mistakes, for the rewriter to move onto the safe API.
#include <node.h>

#include <cassert>

using v8::Array;
using v8::Local;
using v8::Object;
using v8::Value;

static void Describe(const v8::FunctionCallbackInfo<Value>& args) {
  auto context = args.GetIsolate()->GetCurrentContext();
  assert(args.Length() == 2);
  Local<Array> list = args[0].As<Array>();
  Local<Value> first = list->Get(context, 0).ToLocalChecked();
  Local<Object> target = args[1]->ToObject(context).ToLocalChecked();
  target->Set(context, 0, first->ToString(context).ToLocalChecked()).Check();
  args.GetReturnValue().Set(target);
}

NODE_MODULE_INIT() { NODE_SET_METHOD(exports, "describe", Describe); }

const nan = (id) => `static bool IsSmall${id}(v8::Local<v8::Value> value) {
  return value->IsUint32() && Nan::To<uint32_t>(value).FromJust() < 4096;
}

// Copies the start of a buffer, and labels it.
NAN_METHOD(Slice${id}) {
  if (info.Length() < 3 || !node::Buffer::HasInstance(info[0])) {
    return Nan::ThrowTypeError("Expected a buffer");
  }
  if (!IsSmall${id}(info[1])) {
    return Nan::ThrowRangeError("Expected a small size");
  }
  v8::Local<v8::Array> labels = info[2].As<v8::Array>();
  uint32_t count = labels->Length();

  const char* data = node::Buffer::Data(info[0]);
  size_t size = node::Buffer::Length(info[0]);
  uint32_t sum = 0;
  for (size_t i = 0; i < size; i++) {
    sum += data[i] * count;
  }
  info.GetReturnValue().Set(sum);
}

`;

const nodeApi = (id) => `/* Adds up a buffer. */
static napi_value Sum${id}(napi_env env, napi_callback_info info) {
  size_t argc = 2;
  napi_value argv[2];
  napi_status status = napi_get_cb_info(env, info, &argc, argv, NULL, NULL);
  assert(status == napi_ok);

  uint8_t* data;
  size_t size;
  status = napi_get_buffer_info(env, argv[0], (void**)&data, &size);
  assert(status == napi_ok);

  uint32_t sum = 0;
  for (size_t i = 0; i < size; i++) {
    sum += data[i];
  }

  napi_value result;
  if (napi_create_uint32(env, sum, &result) != napi_ok) {
    return NULL;
  }
  return result;
}

`;

/** Files of about `lines` lines in all, that hold nothing but bindings. Each binding takes 24 lines and has one bug. */
export function generatedAddon(lines, files = 1) {
  const each = Math.ceil(lines / 24 / files);
  const entries = Array.from({ length: files }, (_, file) => {
    const [write, extension] = file % 2 ? [nodeApi, 'c'] : [nan, 'cc'];
    return [`src/part-${file}.${extension}`, Array.from({ length: each }, (_, id) => write(`${file}x${id}`)).join('')];
  });
  return { files: Object.fromEntries(entries), bindings: each * files };
}

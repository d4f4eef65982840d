// What the checker believes about each API, as bindings that can be both checked and run.
// A probe is [the checker's verdict, the arguments of a call, the binding's body]. The call must end the process if
// the verdict is an error or ends in "!", and must not otherwise. run-probes.cjs defines the names in the arguments.

const CONVERSION = 'error unchecked-conversion';
const CAST = 'error unchecked-cast';
const AFTER_THROW = 'error throw-without-return';
const BAD = '{ toString: 1 }';

const OBJECT = 'if (!info[0]->IsObject()) return; auto object = info[0].As<v8::Object>();';
const KEY = 'Nan::New("key").ToLocalChecked()';
const BUFFER = 'if (!node::Buffer::HasInstance(info[0])) return; char* data = node::Buffer::Data(info[0]);';
const NUMBER = 'if (!info[1]->IsInt32()) return; int n = Nan::To<int>(info[1]).FromJust();';
const REPEAT = `if (!info[0]->IsString()) return; Nan::Utf8String word(info[0]); std::string out; out.reserve(540 << 20);
  for (int k = 0; k < 520; k++) out.append(*word, word.length());`;

const nan = [
  // V8's Maybe and MaybeLocal abort. NAN's own Maybe gives zero, and its MaybeLocal is V8's.
  ...['Int32', 'Uint32', 'Integer', 'Number'].map((type) => [
    CONVERSION,
    BAD,
    `info[0]->${type}Value(context).FromJust();`,
  ]),
  [CONVERSION, 'Symbol()', 'info[0]->NumberValue(context).ToChecked();'],
  [CONVERSION, '1n', 'info[0]->NumberValue(context).Check();'],
  [CONVERSION, BAD, 'info[0]->ToString(context).ToLocalChecked();'],
  [CONVERSION, 'null', 'info[0]->ToObject(context).ToLocalChecked();'],
  [CONVERSION, '1.5', 'info[0]->ToBigInt(context).ToLocalChecked();'],
  [CONVERSION, BAD, 'Nan::To<v8::Int32>(info[0]).ToLocalChecked();'],
  [CONVERSION, 'undefined', 'Nan::To<v8::Object>(info[0]).ToLocalChecked();'],
  [CAST, '{}', 'Nan::To<v8::Function>(info[0]).ToLocalChecked();'],
  ...['int32_t', 'uint32_t', 'int64_t', 'double', 'bool'].map((type) => [
    null,
    BAD,
    `Nan::To<${type}>(info[0]).FromJust();`,
  ]),
  [null, BAD, 'Nan::To<int32_t>(info[0]).ToChecked(); Nan::To<int32_t>(info[0]).Check();'],
  [null, BAD, 'Nan::To<v8::Boolean>(info[0]).ToLocalChecked(); info[0]->BooleanValue(isolate);'],
  [null, BAD, 'info[0]->Int32Value(context).FromMaybe(0);'],
  ['warning unchecked-conversion', BAD, 'keep(Nan::To<int32_t>(info[0]).FromJust());'],
  [null, '1n', 'if (info[0]->IsBigInt()) info[0]->ToString(context).ToLocalChecked();'],
  // The two classes that turn a value into text differ after a failure.
  [CONVERSION, BAD, 'v8::String::Utf8Value text(isolate, info[0]); keep(strlen(*text));'],
  [null, BAD, 'Nan::Utf8String text(info[0]); keep(strlen(*text));'],
  // Properties and calls.
  [CONVERSION, 'accessor', `${OBJECT} object->Get(context, ${KEY}).ToLocalChecked();`],
  [CONVERSION, 'accessor', `${OBJECT} Nan::Get(object, ${KEY}).ToLocalChecked();`],
  [CONVERSION, 'accessor', `${OBJECT} object->Set(context, ${KEY}, object).Check();`],
  [CONVERSION, 'trap', `${OBJECT} object->Has(context, ${KEY}).FromJust();`],
  [CONVERSION, 'trap', `${OBJECT} Nan::GetOwnPropertyNames(object).ToLocalChecked();`],
  ['warning unchecked-conversion', 'accessor', `${OBJECT} Nan::Set(object, ${KEY}, object).FromJust();`],
  ['warning pending-exception', 'accessor', `${OBJECT} Nan::Set(object, ${KEY}, object);`],
  ...['Has', 'HasOwnProperty', 'Delete'].map((name) => [
    null,
    'trap',
    `${OBJECT} Nan::${name}(object, ${KEY}).FromJust();`,
  ]),
  [
    CONVERSION,
    'explode',
    'if (info[0]->IsFunction()) Nan::Call(info[0].As<v8::Function>(), info.This(), 0, nullptr).ToLocalChecked();',
  ],
  // Casts.
  [CAST, '1', 'keep(info[0].As<v8::Array>()->Length());'],
  ['warning unchecked-cast', '{}', 'if (info[0]->IsObject()) keep(info[0].As<v8::Array>()->Length());'],
  [null, 'new DataView(new ArrayBuffer(1))', `${BUFFER} keep(info[0].As<v8::Uint8Array>()->Buffer()->ByteLength());`],
  [CAST, '1', 'keep(info[0].As<v8::String>()->Length());'],
  [CAST, '1', 'keep(info[0].As<v8::Uint8Array>()->ByteLength());'],
  [CAST, '1', 'keep(info[0].As<v8::ArrayBuffer>()->ByteLength());'],
  [CAST, '1', 'keep(info[0].As<v8::Date>()->ValueOf());'],
  [CAST, '1', 'keep(info[0].As<v8::BigInt>()->Int64Value());'],
  [CAST, '1', 'keep(info[0].As<v8::External>()->Value() != nullptr);'],
  [CAST, '1', 'keep(info[0].As<v8::Map>()->Size());'],
  [CAST, '1', 'keep(info[0].As<v8::Object>()->InternalFieldCount());'],
  [CAST, '1', 'Nan::GetOwnPropertyNames(info[0].As<v8::Object>()).IsEmpty();'],
  ['warning unchecked-cast', '1', `Nan::Has(info[0].As<v8::Object>(), ${KEY}).IsJust();`],
  [CAST, '1', `Nan::HasOwnProperty(info[0].As<v8::Object>(), ${KEY}).IsJust();`],
  ['warning unchecked-cast', '1', `Nan::Get(info[0].As<v8::Object>(), ${KEY}).IsEmpty();`],
  ['warning unchecked-cast', '1', `Nan::Set(info[0].As<v8::Object>(), ${KEY}, info[0]).IsJust();`],
  ['warning unchecked-cast', '1', 'Nan::Get(info[0].As<v8::Array>(), 0).IsEmpty();'],
  [`${CONVERSION}, warning unchecked-cast`, 'null', `Nan::Get(info[0].As<v8::Object>(), ${KEY}).ToLocalChecked();`],
  [`${CONVERSION}, warning unchecked-cast`, 'null', `info[0].As<v8::Object>()->Set(context, ${KEY}, info[0]).Check();`],
  ...['Number', 'Int32', 'Uint32', 'Integer', 'Boolean'].map((type) => [
    'warning unchecked-cast',
    '"text"',
    `keep(info[0].As<v8::${type}>()->Value());`,
  ]),
  ['warning unchecked-cast', '1', 'info[0].As<v8::Function>()->Call(context, info.This(), 0, nullptr).IsEmpty();'],
  [null, '1', 'Nan::Utf8String text(info[0].As<v8::String>());'],
  [CAST, '{}', 'node::Buffer::Data(info[0]);'],
  [CAST, '"text"', 'node::Buffer::Length(info[0]);'],
  [null, 'new DataView(new ArrayBuffer(1))', BUFFER],
  [null, '1', 'Nan::TypedArrayContents<char> bytes(info[0]);'],
  // Wrapped objects.
  ['error unchecked-unwrap', '{}', `${OBJECT} Nan::ObjectWrap::Unwrap<Cell>(object);`],
  [
    'error unchecked-unwrap',
    'Object.create(Date.prototype), Date',
    `${OBJECT} if (!object->InstanceOf(context, info[1].As<v8::Object>()).FromMaybe(false)) return; Nan::ObjectWrap::Unwrap<Cell>(object);`,
  ],
  // Numbers, memory and sizes.
  ['error hard-check', '', 'assert(info.Length() == 1);'],
  ['error zero-divisor', '0, 0', `${NUMBER} keep(4096 / n);`],
  ['error zero-divisor', 'Buffer.alloc(0)', `${BUFFER} keep(4096 % node::Buffer::Length(info[0]));`],
  [null, '0, 0', `${NUMBER} keep(4096.0 / n);`],
  [
    'error numeric-range',
    'Buffer.alloc(8), 2e9',
    `${BUFFER} ${NUMBER} for (int at = 0; at < n; at++) keep(data[at * 4096L]);`,
  ],
  ['error stale-pointer', '...shrinking()', `${BUFFER} keep(Nan::To<int>(info[1]).FromMaybe(0)); data[1 << 19] = 1;`],
  ['error oversized-result', '"a".repeat(1 << 20)', `${REPEAT} Nan::New(out).ToLocalChecked();`],
  // V8 takes a second throw.
  [null, '', 'if (info.Length() < 1) Nan::ThrowError("one"); if (info.Length() < 2) Nan::ThrowError("two");'],
];

const FEW = 'if (argc < 1) napi_throw_error(env, NULL, "few");';
const asserted = (declarations, call) => [
  'error assert-on-status',
  'Symbol()',
  `${declarations}; assert(napi_${call} == napi_ok);`,
];

const c = [
  asserted('double out', 'get_value_double(env, argv[0], &out)'),
  asserted('int32_t out', 'get_value_int32(env, argv[0], &out)'),
  asserted('int64_t out', 'get_value_int64(env, argv[0], &out)'),
  asserted('bool out', 'get_value_bool(env, argv[0], &out)'),
  asserted('size_t out', 'get_value_string_utf8(env, argv[0], NULL, 0, &out)'),
  asserted('int64_t out; bool exact', 'get_value_bigint_int64(env, argv[0], &out, &exact)'),
  asserted('size_t out', 'get_value_bigint_words(env, argv[0], NULL, &out, NULL)'),
  asserted('void* out', 'get_value_external(env, argv[0], &out)'),
  asserted('uint32_t out', 'get_array_length(env, argv[0], &out)'),
  asserted('double out', 'get_date_value(env, argv[0], &out)'),
  asserted('void* out; size_t size', 'get_buffer_info(env, argv[0], &out, &size)'),
  asserted('void* out; size_t size', 'get_arraybuffer_info(env, argv[0], &out, &size)'),
  asserted('size_t size', 'get_typedarray_info(env, argv[0], NULL, &size, NULL, NULL, NULL)'),
  asserted('size_t size', 'get_dataview_info(env, argv[0], &size, NULL, NULL, NULL)'),
  asserted(
    'napi_threadsafe_function out',
    'create_threadsafe_function(env, argv[0], NULL, self, 0, 1, NULL, NULL, NULL, NULL, &out)',
  ),
  asserted('napi_value out', 'coerce_to_string(env, argv[0], &out)'),
  asserted('napi_value out', 'coerce_to_number(env, argv[0], &out)'),
  ['error assert-on-status', '1', 'napi_ref out; assert(napi_create_reference(env, argv[0], 1, &out) == napi_ok);'],
  [
    'error assert-on-status',
    'null',
    'napi_value out; assert(napi_get_named_property(env, argv[0], "key", &out) == napi_ok);',
  ],
  [
    'error assert-on-status',
    'explode',
    'napi_value out; assert(napi_call_function(env, self, argv[0], 0, NULL, &out) == napi_ok);',
  ],
  [null, 'Symbol()', 'napi_value out; assert(napi_coerce_to_bool(env, argv[0], &out) == napi_ok);'],
  [
    null,
    'Symbol()',
    'bool out; napi_valuetype type; assert(napi_is_buffer(env, argv[0], &out) == napi_ok); assert(napi_typeof(env, argv[0], &type) == napi_ok);',
  ],
  [
    null,
    'new Float64Array(1)',
    'bool is; void* out; napi_is_buffer(env, argv[0], &is); if (is) assert(napi_get_buffer_info(env, argv[0], &out, NULL) == napi_ok);',
  ],
  [
    'error ignored-status, warning unchecked-unwrap',
    '{}',
    'int* cell = NULL; napi_unwrap(env, argv[0], (void**)&cell); keep(cell[0]);',
  ],
  [AFTER_THROW, '', `${FEW} int* cell = NULL; napi_unwrap(env, self, (void**)&cell); keep(cell[0]);`],
  [
    AFTER_THROW,
    '',
    `${FEW} char* bytes = NULL; napi_value out; napi_create_buffer(env, 8, (void**)&bytes, &out); bytes[0] = 1;`,
  ],
  [null, '', `${FEW} napi_value out; assert(napi_create_object(env, &out) == napi_ok);`],
  [null, '', `${FEW} ${FEW}`],
  [
    null,
    '',
    `${FEW} napi_value error; napi_get_and_clear_last_exception(env, &error); int* cell = NULL; napi_unwrap(env, self, (void**)&cell); keep(cell[0]);`,
  ],
];

/** Calls that succeed with no exception pending. The checker has to know of each whether it still does with one. */
export const PENDING_CALLS = [
  'call_function(env, self, fn, 0, NULL, &v)',
  'make_callback(env, NULL, self, fn, 0, NULL, &v)',
  'new_instance(env, fn, 0, NULL, &v)',

  'run_script(env, text, &v)',
  'instanceof(env, self, fn, &b)',
  'strict_equals(env, self, self, &b)',
  'get_prototype(env, self, &v)',
  ...['string', 'number', 'object', 'bool'].map((type) => `coerce_to_${type}(env, text, &v)`),
  'unwrap(env, self, &p)',
  'wrap(env, array, &b, NULL, NULL, NULL)',
  'remove_wrap(env, array, &p)',

  'define_class(env, "K", 1, Make, NULL, 0, NULL, &v)',
  'define_properties(env, array, 0, NULL)',
  'create_promise(env, &deferred, &v)',

  'get_array_length(env, array, &n)',
  'create_date(env, 0, &date)',
  'get_date_value(env, date, &d)',
  'create_function(env, "f", 1, Make, NULL, &v)',

  'create_external(env, &b, NULL, NULL, &v)',
  'create_buffer(env, 8, &p, &buffer)',
  'create_buffer_copy(env, 1, &b, &p, &v)',
  'create_arraybuffer(env, 8, &p, &store)',
  'create_typedarray(env, napi_uint8_array, 1, store, 0, &view)',
  'create_dataview(env, 1, store, 0, &v)',

  'set_named_property(env, array, "k", text)',
  'get_property(env, array, text, &v)',
  'has_element(env, array, 0, &b)',
  'get_property_names(env, array, &v)',

  'create_object(env, &v)',
  'create_array(env, &v)',
  'create_double(env, 1, &number)',
  'create_string_utf8(env, "1", 1, &v)',
  'create_error(env, NULL, text, &v)',

  'get_value_double(env, number, &d)',
  'get_value_string_utf8(env, text, NULL, 0, &size)',
  'get_buffer_info(env, buffer, &p, &size)',

  'get_arraybuffer_info(env, store, &p, &size)',
  'get_typedarray_info(env, view, NULL, &size, NULL, NULL, NULL)',
  'is_array(env, array, &b)',

  'create_reference(env, self, 1, &ref)',
  'get_reference_value(env, ref, &v)',
  'get_undefined(env, &v)',
  'get_global(env, &v)',
].map((call) => `napi_${call}`);

const refuseBelow = (count) =>
  `if (info.Length() < ${count}) Napi::Error::New(env, "few").ThrowAsJavaScriptException();`;
const AS_OBJECT = 'if (!info[0].IsObject()) return env.Null(); auto object = info[0].As<Napi::Object>();';
const CALL_BACK = 'if (info[0].IsFunction()) (void)info[0].As<Napi::Function>().Call({});';
const HEIR = 'Object.create(addon.Cell.prototype)';

const noexcept = [
  [CONVERSION, BAD, 'info[0].ToString().Utf8Value();'],
  [CONVERSION, BAD, 'info[0].ToNumber().Int32Value();'],
  [CONVERSION, 'null', 'info[0].ToObject().Has("key");'],
  [CONVERSION, 'accessor', `${AS_OBJECT} object.Get("key").ToBoolean();`],
  [`${CONVERSION}, warning unchecked-cast`, 'null', 'info[0].As<Napi::Object>().Get("key").ToBoolean();'],
  [null, 'accessor', `${AS_OBJECT} keep(object.Get("key").IsNumber());`],
  [null, 'accessor', `${AS_OBJECT} object.Set("key", 1); keep(object.Has("key"));`],
  [null, BAD, 'return info[0].ToString();'],
  [null, BAD, 'keep(info[0].ToBoolean().Value());'],
  ...[
    'Number>().Int32Value()',
    'String>().Utf8Value()',
    'Boolean>().Value()',
    'Array>().Length()',
    'Buffer<char>>().Length()',
    'ArrayBuffer>().ByteLength()',
    'Uint8Array>().ElementLength()',
  ].map((rest) => ['warning unchecked-cast', 'Symbol()', `info[0].As<Napi::${rest};`]),
  [
    'warning unchecked-cast, warning unchecked-cast',
    'null, null',
    'info[0].As<Napi::Number>().Int32Value(); info[1].As<Napi::Number>().Int32Value();',
  ],
  ['error ignored-status, warning unchecked-unwrap', '{}', `${AS_OBJECT} keep(Cell::Unwrap(object)->value);`],
  [
    'error ignored-status',
    HEIR,
    `${AS_OBJECT} if (object.InstanceOf(cellClass.Value())) keep(Cell::Unwrap(object)->value);`,
  ],
  [AFTER_THROW, '', `${refuseBelow(1)} ${refuseBelow(2)}`],
  [AFTER_THROW, '', `${refuseBelow(1)} keep(Cell::Unwrap(info.This().As<Napi::Object>())->value);`],
  [AFTER_THROW, '', `${refuseBelow(1)} Napi::Buffer<char>::New(env, 8).Data()[0] = 1;`],
  [null, '', `${refuseBelow(1)} Napi::Object::New(env).Set("key", Napi::String::New(env, "text"));`],
  ['warning throw-at-termination!', 'stall', CALL_BACK],
];

const maybe = [
  [CONVERSION, BAD, 'info[0].ToNumber().Unwrap();'],
  [CONVERSION, BAD, 'info[0].ToString().Check();'],
  [CONVERSION, 'accessor', `${AS_OBJECT} object.Get("key").Unwrap();`],
  [CONVERSION, 'trap', `${AS_OBJECT} keep(object.Has("key").Unwrap());`],
  [null, BAD, 'Napi::Maybe<Napi::Number> n = info[0].ToNumber(); if (n.IsJust()) keep(n.Unwrap().DoubleValue());'],
  [null, BAD, 'auto n = info[0].ToNumber(); if (n.IsNothing()) return env.Null(); keep(n.Unwrap().DoubleValue());'],
  [null, BAD, 'Napi::Number n; if (info[0].ToNumber().UnwrapTo(&n)) keep(n.DoubleValue());'],
  [null, BAD, 'keep(info[0].ToNumber().UnwrapOr(Napi::Number::New(env, 0)).DoubleValue());'],
  [
    'error ignored-status',
    HEIR,
    `${AS_OBJECT} if (object.InstanceOf(cellClass.Value()).UnwrapOr(false)) keep(Cell::Unwrap(object)->value);`,
  ],
  // This build also has the definition that lets a throw fail quietly.
  [null, 'stall', CALL_BACK],
];

const throwing = [
  [null, BAD, 'info[0].ToString().Utf8Value();'],
  [null, 'accessor', `${AS_OBJECT} object.Get("key").ToBoolean();`],
  [null, 'Symbol()', 'keep(info[0].As<Napi::Buffer<char>>().Data()[0]);'],
  [null, HEIR, `${AS_OBJECT} if (object.InstanceOf(cellClass.Value())) keep(Cell::Unwrap(object)->value);`],
  [null, '', `${refuseBelow(1)} ${refuseBelow(2)}`],
  [AFTER_THROW, '', `${refuseBelow(1)} if (info.Length() < 2) throw Napi::Error::New(env, "fewer");`],
  ['warning throw-at-termination!', 'stall', CALL_BACK],
];

const KEEP = 'static volatile long kept; static void keep_value(long value) { kept = value; }';
const named = (probes) => probes.map((_, index) => `p${index}`);

const nodeAddonApi = (probes, ...defines) => ({
  probes,
  defines,
  file: 'a.cc',
  binding: (name, body) =>
    `Napi::Value ${name}(const Napi::CallbackInfo& info) { Napi::Env env = info.Env();\n${body}\nreturn env.Null(); }`,
  before: `#include <napi.h>
    static Napi::FunctionReference cellClass;
    struct Cell : Napi::ObjectWrap<Cell> { using ObjectWrap::ObjectWrap; int value = 1; };`,
  after: `Napi::Object Init(Napi::Env env, Napi::Object exports) {
      auto made = Cell::DefineClass(env, "Cell", {});
      if (cellClass.IsEmpty()) { cellClass = Napi::Persistent(made); cellClass.SuppressDestruct(); }
      (void)exports.Set("Cell", made);
      ${named(probes)
        .map((name) => `(void)exports.Set("${name}", Napi::Function::New(env, ${name}));`)
        .join('\n')}
      return exports;
    }
    NODE_API_MODULE(addon, Init)`,
});

/** Each build is one translation unit: `before`, a binding for each probe, and `after`. */
export const BUILDS = {
  'V8 and NAN': {
    probes: nan,
    defines: [],
    file: 'a.cc',
    binding: (name, body) =>
      `NAN_METHOD(${name}) { auto isolate = info.GetIsolate(); auto context = Nan::GetCurrentContext();\n${body}\n}`,
    before: '#include <nan.h>\nstruct Cell : Nan::ObjectWrap {};',
    after: `NAN_MODULE_INIT(Init) { ${named(nan)
      .map((name) => `NAN_EXPORT(target, ${name});`)
      .join(' ')} }\nNODE_MODULE(addon, Init)`,
  },
  'Node-API': {
    probes: c,
    defines: [],
    file: 'a.c',
    binding: (name, body) => `napi_value ${name}(napi_env env, napi_callback_info info) {
      size_t argc = 2; napi_value argv[2], self; napi_get_cb_info(env, info, &argc, argv, &self, NULL);\n${body}\nreturn NULL; }`,
    before: '#include <assert.h>\n#include <node_api.h>',
    after: `static napi_value Make(napi_env env, napi_callback_info info) {
        static int cell; napi_value self; napi_get_cb_info(env, info, NULL, NULL, &self, NULL);
        napi_wrap(env, self, &cell, NULL, NULL, NULL); return self;
      }
      /* Gives a digit for each call: 1 if it fails only while an exception is pending, 0 if never, 2 if always. */
      static napi_value WhilePending(napi_env env, napi_callback_info info) {
        napi_value self, fn, text, array, v, date, buffer, store, view, number; napi_deferred deferred; napi_ref ref;
        bool b; void* p; uint32_t n; double d; size_t size; char digits[${PENDING_CALLS.length}], *next = digits;
        napi_get_cb_info(env, info, NULL, NULL, &self, NULL); napi_create_function(env, "f", 1, Make, NULL, &fn);
        napi_create_string_utf8(env, "1", 1, &text); napi_create_array(env, &array);
        ${PENDING_CALLS.map(
          (call) => `napi_throw_error(env, NULL, "pending"); *next = ${call} == napi_ok ? '0' : '1';
            napi_get_and_clear_last_exception(env, &v); if (${call} != napi_ok) *next = '2'; next++;`,
        ).join('\n')}
        napi_create_string_utf8(env, digits, sizeof digits, &v); return v;
      }
      NAPI_MODULE_INIT() {
        napi_property_descriptor all[] = { ${named(c).map((name) => `{"${name}", 0, ${name}}`)}, {"whilePending", 0, WhilePending} };
        napi_define_properties(env, exports, sizeof all / sizeof *all, all);
        napi_value cell; napi_define_class(env, "Cell", 4, Make, NULL, 0, NULL, &cell); napi_set_named_property(env, exports, "Cell", cell);
        return exports;
      }`,
  },
  'node-addon-api without C++ exceptions': nodeAddonApi(noexcept, 'NAPI_DISABLE_CPP_EXCEPTIONS'),
  'node-addon-api with Maybe': nodeAddonApi(
    maybe,
    'NAPI_DISABLE_CPP_EXCEPTIONS',
    'NODE_ADDON_API_ENABLE_MAYBE',
    'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
  ),
  'node-addon-api with C++ exceptions': nodeAddonApi(throwing, 'NAPI_CPP_EXCEPTIONS'),
};

/** `keep` stands for a library: the compiler sees it, and the checker does not. */
export const KEEP_FLAG = '-Dkeep=keep_value';
export const sourceOf = ({ before, probes, binding, after }) =>
  [before, KEEP, ...probes.map(([, , body], index) => binding(`p${index}`, body)), after, ''].join('\n');

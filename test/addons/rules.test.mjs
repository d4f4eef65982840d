import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { project } from '../support/project.mjs';
import { ADDONS, checkFolder, verdicts } from './support/checker.mjs';

const BUFFER = 'if (!node::Buffer::HasInstance(info[0])) return; char* data = node::Buffer::Data(info[0]);';
const NUMBER = 'if (!info[1]->IsInt32()) return; int n = Nan::To<int>(info[1]).FromJust();';
const LENGTH = 'info[0].As<v8::Array>()->Length();';
const TO_INT = 'info[0]->Int32Value(context)';
const FEW = 'if (info.Length() < 1) Napi::Error::New(env, "few").ThrowAsJavaScriptException();';
const SHUT = 'if (!open) Napi::Error::New(env, "shut").ThrowAsJavaScriptException();';
const WORD = 'Nan::Utf8String word(info[0]); std::string out;';
const BYTES = 'auto bytes = info[0].As<Napi::Buffer<char>>();';
const storing = (then) => `Row::Row(const Napi::CallbackInfo& info) { n = info[0].ToNumber().Int32Value(); ${then} }`;
const START = '(new Job(bytes.Data()))->Queue();';

/** For each rule: [the severity it gives, or null for nothing; API; the binding's body; code before the binding]. */
const CASES = {
  'hard-check': [
    ['error', 'v8', 'CHECK(info[0]->IsString());'],
    ['error', 'v8', 'CHECK_EQ(info.Length(), 2);'],
    ['error', 'nan', 'if (!info[0]->IsString()) abort();'],
    ['error', 'v8', 'MUST(info[0]->IsString());', '#define MUST(x) do { if (!(x)) abort(); } while (0)'],
    ['error', 'v8', 'assert(IsText(info[0]));', 'bool IsText(Local<Value> v) { return v->IsString(); }'],
    [null, 'v8', 'CHECK(info[0]->IsString());', '#define CHECK(x) if (!(x)) return'],
    [null, 'v8', 'if (!info[0]->IsArray()) return; CHECK(info[0]->IsObject());'],
    [null, 'v8', 'if (info.Length() != 2) return; CHECK_EQ(info.Length(), 2);'],
    [null, 'v8', 'CHECK(uv_loop_alive(loop));'],
  ],
  'assert-on-status': [
    ['error', 'c', 'double d; napi_status s = napi_get_value_double(env, argv[0], &d); assert(s == napi_ok);'],
    ['error', 'c', 'bool b; OK(napi_get_value_bool(env, argv[0], &b));', '#define OK(call) assert((call) == napi_ok)'],
    [null, 'c', 'napi_value v; assert(napi_create_object(env, &v) == napi_ok);'],
    [
      null,
      'c',
      `napi_valuetype t; napi_typeof(env, argv[0], &t); if (t != napi_number) return NULL;
      double d; assert(napi_get_value_double(env, argv[0], &d) == napi_ok);`,
    ],
  ],
  'unchecked-conversion': [
    ['error', 'nan', `${TO_INT}.FromJust();`],
    ['error', 'v8', 'auto text = info[0]->ToString(context); use(text.ToLocalChecked());'],
    ['error', 'v8', 'if (info[0]->IsObject()) info[0].As<Object>()->Get(context, key).ToLocalChecked();'],
    ['error', 'v8', 'v8::String::Utf8Value text(isolate, info[0]); std::string copy(*text);'],
    ['error', 'noexcept', 'info[0].ToString().Utf8Value();'],
    ['warning', 'nan', 'Nan::Call(stored, self, 0, nullptr).ToLocalChecked();'],
    [null, 'throwing', 'info[0].ToString().Utf8Value();'],
    [null, 'noexcept', 'auto s = info[0].ToString(); if (info.Env().IsExceptionPending()) return {}; s.Utf8Value();'],
    [null, 'nan', `auto n = ${TO_INT}; if (n.IsNothing()) return; n.FromJust();`],
    [null, 'nan', `int n = info[0]->IsNumber() ? ${TO_INT}.FromJust() : 0;`],
    [null, 'nan', 'Nan::New("literal").ToLocalChecked(); Nan::To<bool>(info[0]).FromJust();'],
  ],
  'unchecked-cast': [
    ['error', 'v8', LENGTH],
    ['error', 'v8', `if (!info[1]->IsArray()) return; ${LENGTH}`],
    ['error', 'v8', `if (!info[0]->IsArray() && !info[1]->IsArray()) return; ${LENGTH}`],
    ['error', 'v8', 'node::Buffer::Length(info[0]);'],
    ['error', 'v8', 'Count(info[0]);', 'int Count(Local<Value> v) { return Local<Array>::Cast(v)->Length(); };'],
    ['error', 'v8', `#ifdef _WIN32\nif (!info[0]->IsArray()) return;\n#endif\n${LENGTH}`],
    ['warning', 'v8', 'info[0].As<v8::Number>()->Value();'],
    ['warning', 'v8', `if (!isList(info[0])) return; ${LENGTH}`],
    ['warning', 'noexcept', 'info[0].As<Napi::String>().Utf8Value();'],
    [null, 'throwing', 'info[0].As<Napi::String>().Utf8Value();'],
    [null, 'v8', `if (info.Length() > 0 && !info[0]->IsArray()) return; if (info.Length() > 0) ${LENGTH}`],
    [null, 'v8', `if (info.Length() > 1) { if (!info[0]->IsArray()) return; } if (info.Length() == 2) ${LENGTH}`],
    ['error', 'v8', `if (info.Length() > 1) { if (!info[0]->IsArray()) return; } if (info.Length() >= 1) ${LENGTH}`],
    [
      null,
      'v8',
      `if (KindOf(info[0]) == Kind::List) ${LENGTH}`,
      'Kind KindOf(Local<Value> v) { return v->IsArray() ? Kind::List : Kind::Other; }',
    ],
    ...[
      ['object', 'info[0]'],
      ['info[0]', 'object'],
    ].map(([tested, used]) => [
      null,
      'nan',
      `Local<Object> object; if (Nan::To<Object>(info[0]).ToLocal(&object) && Buffer::HasInstance(${tested})) Buffer::Data(${used});`,
    ]),
    [null, 'v8', `if (info[0]->IsArray()) { ${LENGTH} }`],
    [null, 'v8', 'auto list = info[0].As<v8::Array>(); if (!list->IsArray()) return; list->Length();'],
    [null, 'v8', `bool ok = true; if (!info[0]->IsArray()) ok = false; if (!ok) goto out; ${LENGTH} out: done();`],
    [
      null,
      'v8',
      `if (Bad(info) < 0) return; ${LENGTH}`,
      'int Bad(const FunctionCallbackInfo<Value>& a) { if (!a[0]->IsArray()) return -1; return 0; }',
    ],
    [
      null,
      'v8',
      `if (Bad(info) < 0) return; ${LENGTH}`,
      'int Bad(const FunctionCallbackInfo<Value>& a) { if (!a[0]->IsArray()) return -0x1; return 0; }',
    ],
    [null, 'v8', `#if 0b11 && +1 && 1'000 > 010\nif (!info[0]->IsArray()) return;\n#endif\n${LENGTH}`],
    [null, 'v8', `NEED(0, Array); ${LENGTH}`, '#define NEED(i, T) if (!info[i]->Is##T()) return'],
    [null, 'v8', 'stanchion::With(info).onVal([&](v8::Local<v8::Array> list) { list->Length(); }).orThrow();'],
  ],
  'unchecked-unwrap': [
    ['error', 'nan', 'if (info[0]->IsObject()) Nan::ObjectWrap::Unwrap<Foo>(info[0].As<v8::Object>());'],
    ['warning', 'throwing', 'Foo::Unwrap(info[0].As<Napi::Object>());'],
    [null, 'nan', 'Nan::ObjectWrap::Unwrap<Foo>(info.This());'],
    [null, 'nan', 'if (Nan::New(tpl)->HasInstance(info[0])) Nan::ObjectWrap::Unwrap<Foo>(info[0].As<v8::Object>());'],
  ],
  'ignored-status': [
    ['error', 'c', 'size_t n; napi_get_value_string_utf8(env, argv[0], NULL, 0, &n); malloc(n + 1);'],
    ['warning', 'c', 'double d; napi_get_value_double(env, argv[0], &d); use(d);'],
    ['warning', 'c', 'uint32_t n; napi_get_array_length(env, argv[0], &n); if (n > 2) return NULL;'],
    [null, 'c', 'double d = 1; napi_get_value_double(env, argv[0], &d); use(d);'],
    [null, 'c', 'double d; if (napi_get_value_double(env, argv[0], &d) != napi_ok) return NULL; use(d);'],
  ],
  'numeric-range': [
    ['error', 'nan', `${BUFFER} ${NUMBER} memcpy(out, data, n);`],
    ['error', 'nan', `${BUFFER} ${NUMBER} data[n] = 0;`],
    ['warning', 'nan', `${BUFFER} ${NUMBER} if (n >= size) return; data[n] = 0;`],
    ['warning', 'nan', `${NUMBER} char* p = (char*)malloc(n); memset(p, 0, n);`],
    [null, 'nan', `${BUFFER} ${NUMBER} if (n < 0 || n >= size) return; data[n] = 0;`],
    [null, 'nan', `${BUFFER} ${NUMBER} memcpy(out, data, std::min(std::max(n, 0), 16));`],
    ['warning', 'nan', `${NUMBER} std::vector<char> out(n); Nan::CopyBuffer(out.data(), n);`],
    [null, 'nan', `${NUMBER} names[n] = 1;`],
    [
      'warning',
      'throwing',
      '',
      `${storing('')} void Row::Skip(const Napi::CallbackInfo& info) { for (int k = n; k; --k) at += Width(row.data[at]); }`,
    ],
    [
      null,
      'throwing',
      '',
      `${storing('')} void Row::Sum(const Napi::CallbackInfo& info) { for (int k = 0; k < n; k++) sum += cells[k]; }`,
    ],
    ['error', 'nan', `${BUFFER} ${NUMBER} while (n--) sum += *data++;`],
    ['error', 'nan', `${NUMBER} char row[16]; for (int i = 0; i < n; i++) row[i] = 0;`],
    [
      'error',
      'nan',
      `${BUFFER} ${NUMBER} Skip(data, n);`,
      'int Skip(char* p, int k) { int at = 0; for (; k > 0; --k) at += p[at]; return at; }',
    ],
    ['warning', 'nan', `${BUFFER} ${NUMBER} for (int i = 0; i < n; i++) if (!data[i]) break;`],
    [null, 'nan', `${BUFFER} ${NUMBER} if (n > size) return; for (int i = 0; i < n; i++) data[i] = 0;`],
    [null, 'nan', `${BUFFER} ${NUMBER} for (int i = 0; i < n && i < size; i++) data[i] = 0;`],
    [null, 'nan', `${BUFFER} ${NUMBER} for (int i = 0; i < n; i++) { if (i >= size) break; data[i] = 0; }`],
    [null, 'nan', `${BUFFER} ${NUMBER} for (int i = 0; i < n; i++) data[i % size] = 0;`],
  ],
  'zero-divisor': [
    [
      'warning',
      'throwing',
      '',
      `${storing('')} int Row::Share(const Napi::CallbackInfo& info) { return 64 / this->n; }`,
    ],
    [
      null,
      'throwing',
      '',
      `${storing('if (n < 1) n = 1;')} int Row::Share(const Napi::CallbackInfo& info) { return 64 / n; }`,
    ],
    [
      null,
      'throwing',
      '',
      `${storing('')} int Row::Share(const Napi::CallbackInfo& info) { return n > 0 ? 64 / n : 0; }`,
    ],
    ['error', 'nan', `${NUMBER} if (n < 0) return; auto step = 2 * n; use(size % step);`],
    ['error', 'c', 'uint32_t n, total = 9; if (napi_get_value_uint32(env, argv[0], &n) == napi_ok) total /= n;'],
    ['warning', 'nan', `${NUMBER} use(total / n);`],
    ...['n == 0', '!n', 'n < 1', 'n <= 0', '0 >= n', 'n != 1 && n != 2'].map((zero) => [
      null,
      'nan',
      `${NUMBER} if (${zero}) return; use(8 / n);`,
    ]),
    [null, 'nan', `${NUMBER} for (int i = 0; i < 2 * n; i++) use(i % n);`],
    [null, 'nan', `${NUMBER} if (n == 0) n = 1; use(8 / n);`],
    [null, 'nan', `${NUMBER} double scale = 1; use(scale / n, n ? 8 / n : 0);`],
  ],
  'oversized-result': [
    ['error', 'nan', `${NUMBER} std::string out; while (n--) out += "ab"; Nan::New(out.c_str()).ToLocalChecked();`],
    ['error', 'nan', `${NUMBER} std::string pad(n, ' '); String::NewFromUtf8(isolate, pad.data()).ToLocalChecked();`],
    [
      'warning',
      'nan',
      `${WORD} Nan::New(Escape(*word)).ToLocalChecked();`,
      'std::string Escape(char* p) { std::string s; while (*p) s += Code(*p++); return s; }',
    ],
    ['warning', 'nan', `${BUFFER} Nan::New<v8::String>(data, node::Buffer::Length(info[0])).ToLocalChecked();`],
    [null, 'nan', `${WORD} out = *word; Nan::New(out).ToLocalChecked();`],
    [null, 'nan', `${WORD} for (int i = 0; i < 32; i++) out += hex[i]; Nan::New(out).ToLocalChecked();`],
    [
      null,
      'nan',
      `${WORD} while (more()) out += *word; if (out.size() > String::kMaxLength) return; Nan::New(out).ToLocalChecked();`,
    ],
    [
      null,
      'nan',
      `${WORD} while (more()) out += *word; auto text = Nan::New(out); if (!text.IsEmpty()) text.ToLocalChecked();`,
    ],
  ],
  'throw-at-termination': [
    [
      'warning',
      'throwing',
      'if (compress(state) < 0) throw Napi::Error::New(env, "a"); throw Napi::Error::New(env, "b");',
    ],
    ['warning', 'noexcept', '', 'void Job::OnOK() { Callback().Call({}); }'],
    [
      null,
      'noexcept',
      '',
      '#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS\nvoid Job::OnOK() { Callback().Call({}); }',
    ],
    [null, 'throwing', 'if (!info[0].IsString()) throw Napi::Error::New(env, "a"); compress(state);'],
  ],
  'stale-pointer': [
    ['warning', 'nan', `${BUFFER} Nan::To<int>(info[1]); hash(data, node::Buffer::Length(info[0]));`],
    ['error', 'nan', `${BUFFER} int n = Nan::To<int>(info[1]).FromMaybe(0); data[0] = n;`],
    [null, 'nan', `int n = Nan::To<int>(info[1]).FromMaybe(0); ${BUFFER} data[0] = n;`],
    [null, 'nan', `${BUFFER} ${NUMBER} data[0] = n;`],
  ],
  'buffer-escapes-to-worker': [
    ['warning', 'nan', `${BUFFER} Nan::AsyncQueueWorker(new Job(data));`],
    [null, 'nan', `${BUFFER} auto job = new Job(data); job->SaveToPersistent(0, info[0]); Nan::AsyncQueueWorker(job);`],
    [null, 'nan', `${BUFFER} Nan::AsyncQueueWorker(new Job(data));`, 'struct Job { Job(char* d) : copy(d, 8) {} };'],
    ['warning', 'throwing', `${BYTES} ${START}`, 'struct Job { Job(char* data) : data(data) {} char* data; };'],
    ['warning', 'throwing', `${BYTES} ${START}`, 'struct Job { Job(char* p) { { int data = 0; } data = p; } };'],
    [null, 'throwing', `${BYTES} ${START}`, 'struct Job { Job(char* data) : data(data) {} std::string data; };'],
    ['warning', 'throwing', `${BYTES} auto held = Napi::Persistent(bytes); ${START}`],
    ['warning', 'throwing', `${BYTES} Napi::ObjectReference held; held.Reset(bytes, 1); ${START}`],
    ['warning', 'throwing', `${BYTES} held = Napi::Reference<Napi::Value>::New(bytes); ${START}`],
    ['warning', 'throwing', `${BYTES} held = Napi::Persistent(info[1]); ${START}`],
    [null, 'throwing', `${BYTES} held = Napi::Persistent(bytes); ${START}`],
    [
      null,
      'throwing',
      `${BYTES} auto held = Napi::Persistent(bytes); (new Job(bytes.Data(), std::move(held)))->Queue();`,
    ],
    [null, 'throwing', `${BYTES} auto held = Napi::Persistent(bytes); held.SuppressDestruct(); ${START}`],
  ],
  'throw-without-return': [
    ['warning', 'nan', `if (info.Length() < 1) Nan::ThrowError("few"); ${TO_INT}.FromMaybe(0);`],
    [null, 'nan', `if (info.Length() < 1) return Nan::ThrowError("few"); ${TO_INT}.FromMaybe(0);`],
    ['warning', 'noexcept', `${SHUT} ++ledger[0];`],
    ['warning', 'noexcept', `${SHUT} db->flush();`],
    ['warning', 'noexcept', 'NeedOpen(); db_step(handle);', `void NeedOpen() { ${SHUT} }`],
    ['warning', 'noexcept', `${SHUT} ${FEW}`],
    [
      null,
      'noexcept',
      'if (!IsOpen()) return {}; db_step(handle);',
      `bool IsOpen() { if (open) return true; ${SHUT} return false; }`,
    ],
    [null, 'noexcept', `${SHUT} free(rows[0]); db_close(handle); return env.Null();`],
    [null, 'noexcept', `${FEW} if (env.IsExceptionPending()) return {}; ${FEW}`],
    [null, 'noexcept', `${FEW} if (info.Length() < 1) return {}; ${FEW.replace('1', '2')}`],
  ],
  'pending-exception': [
    ['warning', 'nan', 'if (info[0]->IsObject()) Nan::Set(info[0].As<v8::Object>(), key, value);'],
    ['warning', 'v8', 'int fd = info[0]->Int32Value();'],
    [null, 'nan', 'Nan::Set(Nan::New<v8::Object>(), key, value);'],
  ],
};

for (const [rule, cases] of Object.entries(CASES)) {
  describe(rule, () => {
    for (const [severity, api, body, prelude] of cases) {
      test(`${severity ?? 'accepts'}: ${body.replace(/\s+/g, ' ').slice(-90)}`, async () => {
        assert.deepEqual(await verdicts(api, body, prelude), severity ? [`${severity} ${rule}`] : []);
      });
    }
  });
}

const rulesOf = async (files) =>
  (await checkFolder(project(files))).findings.map((each) => `${each.severity} ${each.rule}`);

test('binding.gyp decides what a line means, on Linux', async () => {
  const source = ADDONS.throwing('info[0].ToString().Utf8Value();');
  const on = (system) => `{'conditions': [['OS=="${system}"', {'defines': ['NAPI_DISABLE_CPP_EXCEPTIONS']}]]} # note`;
  assert.deepEqual(await rulesOf({ ...source, 'binding.gyp': on('linux') }), ['error unchecked-conversion']);
  assert.deepEqual(await rulesOf({ ...source, 'binding.gyp': on('zos') }), []);
  assert.deepEqual(
    await rulesOf({ ...ADDONS.v8('assert(info.Length() == 1);'), 'binding.gyp': "{'defines': ['NDEBUG']}" }),
    [],
  );
});

test('#if takes the branch that a compiler would', async () => {
  const guarded = (condition) => ADDONS.v8(`#if ${condition}\nif (!info[0]->IsArray()) return;\n#endif\n${LENGTH}`);
  for (const condition of ['(1 << 4 | 2) == 18', '010 == 8', '(2 || 0) == 1', '0 ? 0 : 7 / 2 == 3', '~0 & 1 ^ 4 % 2']) {
    assert.deepEqual(await rulesOf(guarded(condition)), [], condition);
    assert.deepEqual(await rulesOf(guarded(`!(${condition})`)), ['error unchecked-cast'], condition);
  }
});

test('a gyp condition may span lines', async () => {
  const gyp = `{'conditions': [['OS in\n("win",\n"mac")${' '.repeat(200_000)}', {'cflags': ['-ffast-math']}]]}`;
  assert.deepEqual(await rulesOf({ ...ADDONS.v8(''), 'binding.gyp': gyp }), []);
  const onLinux = gyp.replace('mac', 'linux');
  assert.deepEqual(await rulesOf({ ...ADDONS.v8(''), 'binding.gyp': onLinux }), ['warning risky-build-flag']);
});

test('risky build flags', async () => {
  const gyp = "{'defines': ['NODE_ADDON_API_ENABLE_TYPE_CHECK_ON_AS'], 'cflags!': ['-ffast-math']}";
  const found = await rulesOf({ ...ADDONS.throwing('info[0].As<Napi::String>();'), 'binding.gyp': gyp });
  assert.deepEqual(found, ['error unchecked-cast', 'warning risky-build-flag']);
});

test("a check in the package's JavaScript lowers a finding only if every call has it", async () => {
  const files = { 'a.cc': `${ADDONS.nan(LENGTH)['a.cc']} void Init() { Nan::SetMethod(target, "count", Run); }` };
  const guarded =
    'exports.a = (list) => { if (!Array.isArray(list)) throw new TypeError(); return native.count(list); };';
  assert.deepEqual(await rulesOf({ ...files, 'index.js': guarded }), ['warning unchecked-cast']);
  const open = 'exports.b = (list) => { return native.count(list); };';
  assert.deepEqual(await rulesOf({ ...files, 'index.js': guarded + open }), ['error unchecked-cast']);
});

import { ASSERTION, type Macro, readMacro } from './macros.js';
import { tokenize } from './tokens.js';

export const COMPARISONS = { EQ: '==', NE: '!=', LT: '<', LE: '<=', GT: '>', GE: '>=' };
const NAN_INFO = 'const Nan::PropertyCallbackInfo<v8::Value>& info';
const RAISE = '(error).ThrowAsJavaScriptException()';

/** What the checker assumes of the platform, and the meaning of macros from headers that it does not read. */
const DEFINITIONS = [
  '__linux__ 1',
  '__GNUC__ 12',
  '__cplusplus 202002L',
  'NODE_MAJOR_VERSION 22',
  'NODE_MINOR_VERSION 12',
  'NODE_MODULE_VERSION 127',
  'V8_MAJOR_VERSION 12',
  'V8_MINOR_VERSION 4',
  'NAPI_VERSION 8',
  'NODE_VERSION_AT_LEAST(major, minor, patch) (major <= 22)',
  'NAN_METHOD(name) void name(const Nan::FunctionCallbackInfo<v8::Value>& info)',
  ...['GETTER', 'PROPERTY_GETTER', 'PROPERTY_QUERY', 'PROPERTY_DELETER'].map(
    (kind) => `NAN_${kind}(name) void name(v8::Local<v8::String> property, ${NAN_INFO})`,
  ),
  ...['SETTER', 'PROPERTY_SETTER'].map(
    (kind) => `NAN_${kind}(name) void name(v8::Local<v8::String> property, v8::Local<v8::Value> value, ${NAN_INFO})`,
  ),
  ...['GETTER', 'QUERY', 'DELETER'].map((kind) => `NAN_INDEX_${kind}(name) void name(uint32_t index, ${NAN_INFO})`),
  ...['PROPERTY', 'INDEX'].map((kind) => `NAN_${kind}_ENUMERATOR(name) void name(${NAN_INFO})`),
  `NAN_INDEX_SETTER(name) void name(uint32_t index, v8::Local<v8::Value> value, ${NAN_INFO})`,
  'NAN_MODULE_INIT(name) void name(v8::Local<v8::Object> target)',
  'NAN_EXPORT(target, name) Nan::Export(target, #name, name)',
  'NAN_INLINE inline',
  'NODE_MODULE_INIT() void initializeModule(v8::Local<v8::Object> exports)',
  'NAPI_MODULE_INIT() napi_value initializeModule(napi_env env, napi_value exports)',
  'NAPI_INIT() void initializeModule(napi_env env, napi_value exports)',
  'NAPI_EXPORT_FUNCTION(name) exportFunction(exports, #name, name);',
  'NAPI_METHOD(name) napi_value name(napi_env env, napi_callback_info info)',
  'NAPI_ARGV(count) napi_value argv[count]; size_t argc = count; napi_get_cb_info(env, info, &argc, argv, 0, 0);',
  'NAPI_STATUS_THROWS(call) if ((call) != napi_ok) return NULL;',
  'NAPI_ARGV_BUFFER(name, at) char* name; size_t name##_len; NAPI_STATUS_THROWS(napi_get_buffer_info(env, argv[at], &name, &name##_len))',
  ...['int32', 'uint32', 'int64'].map(
    (type) =>
      `NAPI_ARGV_${type.toUpperCase()}(name, at) ${type}_t name; NAPI_STATUS_THROWS(napi_get_value_${type}(env, argv[at], &name))`,
  ),
  `NAPI_THROW(error, ...) do { ${RAISE}; return __VA_ARGS__; } while (0)`,
  `NAPI_THROW_VOID(error) do { ${RAISE}; return; } while (0)`,
  'NAPI_THROW_IF_FAILED(env, status, ...) if ((status) != napi_ok) return __VA_ARGS__',
  'NAPI_THROW_IF_FAILED_VOID(env, status) if ((status) != napi_ok) return',
  `NAPI_FATAL_IF_FAILED(status, ...) ${ASSERTION}((status) == napi_ok)`,
  `NAPI_CHECK(condition, ...) ${ASSERTION}(condition)`,
  `CHECK(condition) ${ASSERTION}(condition)`,
  `CHECK_NOT_NULL(pointer) ${ASSERTION}((pointer) != nullptr)`,
  ...Object.entries(COMPARISONS).map(([name, operator]) => `CHECK_${name}(a, b) ${ASSERTION}((a) ${operator} (b))`),
  'STANCHION_TRY(Type, name, attempt, ...) Type name = stanchion::checked<Type>(attempt)',
  '__builtin_expect(condition, expected) (condition)',
  ...['NODE_MODULE', 'NODE_API_MODULE', 'NODE_API_ADDON', 'NAPI_MODULE', 'NAN_MODULE_WORKER_ENABLED'].map(
    (name) => `${name}(...)`,
  ),
  ...['NODE_MODULE_CONTEXT_AWARE', '__attribute__', '__declspec', '_Pragma'].map((name) => `${name}(...)`),
  ...'NAPI_CDECL NAPI_EXTERN EXTERN_C_START EXTERN_C_END NODE_MODULE_EXPORT WINAPI CALLBACK'.split(' '),
];

export const macrosFrom = (definitions: string[]): Map<string, Macro> =>
  new Map(definitions.map((line) => readMacro(tokenize(line))).filter((entry) => entry !== undefined));

export const KNOWN_MACROS: ReadonlyMap<string, Macro> = macrosFrom(DEFINITIONS);

// Node-API's C functions. Each returns a status, which is true where the call failed, and writes its results through pointers.
import { ANY, CLASS_TESTED, described, OBJECTS, Type, TYPED_ARRAYS, typeNamed, VIEWS } from '../flow/js-types.js';
import { argumentCount, lengthOf, numberFrom, typeTest } from '../flow/numbers.js';
import type { Run } from '../flow/run.js';
import { fact, type JsValue, newValue, type Risk, subjectOf, type Value } from '../flow/value.js';
import { checkNumber } from '../rules/numeric-range.js';
import { checkThrown, noteErrorCleared, nothingThrown, riskAfterThrow } from '../rules/throw-without-return.js';
import { checkNodeApiUnwrap } from '../rules/unchecked-unwrap.js';
import { use } from '../rules/use.js';
import {
  classTest,
  convert,
  type Invoked,
  invoke,
  isJs,
  isNullable,
  newRisk,
  type Outcome,
  pointerInto,
  touchProperty,
  withRisk,
} from './operations.js';
import { receiverOf } from './shared.js';

type Output = 'number' | 'length' | 'pointer' | 'other' | undefined;

/** The calls that fail on a wrong type: the type they need, and what each argument after the value receives. */
const READERS: [RegExp, string, number, ...Output[]][] = [
  [/^get_value_(double|u?int32|int64)$/, 'Number', Type.number, 'number'],
  [/^get_value_bool$/, 'Boolean', Type.boolean, 'other'],
  [/^get_value_string_/, 'String', Type.string, undefined, undefined, 'length'],
  [/^get_value_bigint_u?int64$/, 'BigInt', Type.bigint, 'number', 'other'],
  [/^get_value_bigint_words$/, 'BigInt', Type.bigint, 'other', 'length'],
  [/^get_value_external$/, 'External', Type.external, 'length'],
  [/^get_array_length$/, 'Array', Type.array, 'length'],
  [/^get_date_value$/, 'Date', Type.date, 'other'],
  [/^get_buffer_info$/, 'Buffer', VIEWS, 'pointer', 'length'],
  [/^get_arraybuffer_info$/, 'ArrayBuffer', Type.arrayBuffer, 'pointer', 'length'],
  [/^get_typedarray_info$/, 'TypedArray', TYPED_ARRAYS, 'other', 'length', 'pointer', 'other', 'other'],
  [/^get_dataview_info$/, 'DataView', Type.dataView, 'length', 'pointer', 'other', 'other'],
  [/^create_threadsafe_function$/, 'Function', Type.function],
  [/^create_reference$/, 'Object', OBJECTS | Type.symbol, undefined, 'other'],
];
const TESTS = new Map(
  ['Array', 'ArrayBuffer', 'Buffer', 'Date', 'Error', 'TypedArray', 'DataView', 'Promise'].map((name) => [
    `is_${name.toLowerCase()}`,
    typeNamed(name)!,
  ]),
);
const PROPERTY = /^(get|set|has|delete)_(named_|own_|all_)?(property|element)(_names)?$/;
const SIZE_ARGUMENT = new Map(
  Object.entries({ create_string_utf8: 2, create_string_utf16: 2, create_string_latin1: 2, create_buffer_copy: 1 }),
);

const ENTERS_JAVASCRIPT =
  /^(call_function|make_callback|new_instance|run_script|instanceof|strict_equals|coerce_to_\w+|(un|remove_)?wrap|define_(class|properties)|(resolve|reject)_deferred|get_(array_length|prototype|date_value)|(check_object_type_tag|type_tag_object)|create_(function|promise|date|external|(array)?buffer|buffer_copy|external_(array)?buffer|typedarray|dataview|bigint_words))$/;
const GIVES_MEMORY = /^napi_((un|remove_)wrap|create_(array)?buffer)$/;

/** Whether the function refuses to run, and writes nothing, while an exception is pending. */
export const failsWhilePending = (name: string): boolean =>
  [ENTERS_JAVASCRIPT, PROPERTY].some((pattern) => pattern.test(name.slice('napi_'.length)));

/** What each risk expected, for the message of the error that replaces an assert. */
export const expectedBy = new WeakMap<Risk, string>();

const statusOf = (risk?: Risk): Value =>
  newValue({
    isStatus: true,
    origin: risk?.origin,
    inner: risk?.succeeded,
    whenTrue: risk?.succeeded.whenFalse,
    whenFalse: risk?.succeeded.whenTrue,
  });

export function nodeApiCall(run: Run, call: Invoked): Value | undefined {
  const { node, args } = call;
  if (node.receiver || !node.name.startsWith('napi_')) return undefined;
  const status = statusOfCall(run, call);
  const risk = failsWhilePending(node.name) && riskAfterThrow(run, node, 'status', GIVES_MEMORY.test(node.name));
  if (!risk) return status;
  for (const { variable } of args) {
    const result = variable && run.read(variable);
    if (result && !result.risk)
      run.write(variable, Object.assign(withRisk({ result, risk }), { whenTrue: risk.succeeded.whenTrue }));
  }
  return status.inner ? status : statusOf(risk);
}

function statusOfCall(run: Run, call: Invoked): Value {
  const { node, args } = call;
  const name = node.name.slice('napi_'.length);
  const output = (index: number, value: Value): void => {
    const variable = args.at(index)?.variable;
    if (variable) run.write(variable, value);
  };
  const answer = (value: Value): Value => (output(-1, value), statusOf());
  const finish = (outcome: Outcome): Value => (output(-1, withRisk(outcome)), statusOf(outcome.risk));
  if (name === 'get_cb_info') return readArguments(run, call, output);
  if (name === 'is_exception_pending') return answer(newValue({ whenFalse: nothingThrown(run) }));
  if (name === 'get_and_clear_last_exception') return answer(noteErrorCleared(run));

  for (const argument of args) use(run, argument, node, 'any value');
  if (/^(call_function|make_callback|new_instance)$/.test(name)) {
    const callee = args[name === 'new_instance' ? 1 : name === 'call_function' ? 2 : 3];
    const outcome = invoke(run, node, callee, args, 'status');
    return finish({ ...outcome, risk: outcome.risk && Object.assign(outcome.risk, { fatal: false }) });
  }
  const size = args[SIZE_ARGUMENT.get(name) ?? -1];
  if (size) checkNumber(run, size, node, 'a length', args);

  if (/^create_(array)?buffer$/.test(name)) for (const read of args[1]?.reads ?? []) run.sizes.add(read);

  const value = args[1];
  if (isJs(value)) {
    const test = TESTS.get(name);
    if (test) return answer(typeTest(value, test.mask, test.whole));
    if (name === 'typeof') return answer(newValue({ kind: 'typeOf', inner: value, origin: value.origin }));
    if (name === 'instanceof' || name === 'check_object_type_tag') return answer(classTest(value, node));
    if (name === 'unwrap') return finish(checkNodeApiUnwrap(run, node, value));
    if (name.startsWith('coerce_to_')) return finish(convert(run, node, value, name, 'status'));
    if (PROPERTY.test(name)) return finish(onProperty(run, call, value));
    const reader = READERS.find(([pattern]) => pattern.test(name));
    if (reader && value.origin.trust !== 'receiver') return read(run, call, value, reader);
  }
  for (const index of args.keys()) output(index, newValue());
  return statusOf();
}

function readArguments(run: Run, { node, args }: Invoked, output: (index: number, value: Value) => void): Value {
  const [, info, , list] = args;
  if (info?.kind === 'arguments') {
    output(2, argumentCount(run, info));
    output(4, receiverOf(run));
    output(5, newValue());
    const written = node.args[3];
    if (written?.kind === 'name' && list?.constant === undefined) run.write(run.keyOf(written.name), info);
    // `&only` receives one argument.
    output(3, run.input('the only argument', { possible: ANY, origin: { label: 'argument 1', path: [0] } }));
  }
  return statusOf();
}

function onProperty(run: Run, { node, args }: Invoked, object: JsValue): Outcome {
  const outcome = touchProperty(run, node, object, args[2], 'status', isNullable(run, object));
  // A handle that was never written is garbage, but most calls that receive it only fail in turn.
  if (outcome.risk) outcome.risk.fatal = false;
  return outcome;
}

function read(
  run: Run,
  { node, args }: Invoked,
  value: JsValue,
  [, typeName, types, ...outputs]: (typeof READERS)[number],
): Value {
  checkThrown(run, node);
  const subject = subjectOf(value);
  const wrong = run.state!.typesOf(value) & ~types & ~(types & OBJECTS ? CLASS_TESTED : 0);
  const example = `anything but ${described(typeName)}`;
  const fatal = outputs.some((each) => each === 'length' || each === 'pointer') && !run.vouched.has(subject);
  const details = { style: 'status' as const, origin: value.origin, example, fromJson: true, fatal };
  const risk = wrong
    ? newRisk(run, node, details, { failure: fact(subject, ~types), success: fact(subject, types) })
    : undefined;
  if (risk) expectedBy.set(risk, described(typeName));

  for (const [position, kind] of outputs.entries()) {
    const variable = args[position + 2]?.variable;
    if (!kind || !variable) continue;
    const how = node.name.includes('uint') ? 'unsigned' : '';
    const result =
      kind === 'number'
        ? numberFrom(run, value, how)
        : kind === 'pointer'
          ? pointerInto(run, value)
          : kind === 'length' && typeName !== 'External'
            ? lengthOf(run, value)
            : newValue();
    // A variable that already had a value keeps it after a failure, which is a common way to give a default.
    const hasDefault = !run.read(variable).unset;
    run.write(variable, withRisk({ result, risk: hasDefault ? undefined : risk }));
  }
  return statusOf(risk);
}

// What V8, NAN, Node-API and node-addon-api all do, each under its own names.
import { ANY, CLASS_TESTED, NULLISH, OBJECTS, Type } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import { newEvent } from '../flow/state.js';
import {
  both,
  fact,
  type JsValue,
  newFlag,
  newValue,
  type Origin,
  type Risk,
  subjectOf,
  type Value,
} from '../flow/value.js';
import { checkPending } from '../rules/pending-exception.js';
import { noteJavaScriptRan, TAKEN } from '../rules/stale-pointer.js';
import { checkThrown } from '../rules/throw-without-return.js';
import type { Call } from '../syntax/tree.js';

/** A call with its receiver and arguments evaluated. */
export interface Invoked {
  node: Call;
  receiver?: Value;
  args: Value[];
}

/** An operation's result, and the risk that there is none. */
export interface Outcome {
  result: Value;
  risk?: Risk;
}

export const isJs = (value: Value | undefined): value is JsValue => value?.kind === 'js' && value.origin !== undefined;

/** Whether the value has been through a test that the checker cannot match with this use. */
export const isVouchedFor = (run: Run, value: Value): boolean =>
  run.vouched.has(subjectOf(value)) ||
  (value.origin?.path?.length === 1 && run.vouched.has(run.remember('every argument')));

type RiskDetails = Pick<Risk, 'style' | 'origin' | 'example' | 'fromJson' | 'fatal' | 'twist' | 'cause'>;

/** `failure` is what must be true of the input for the call to fail, and `success` what follows if it does not. */
export function newRisk(
  run: Run,
  node: Call,
  details: RiskDetails,
  input?: { failure: Value['whenTrue']; success?: Value['whenTrue'] },
): Risk {
  const succeeded = newFlag({ origin: details.origin });
  succeeded.whenTrue = both(succeeded.whenTrue, input?.success);
  succeeded.whenFalse = both(succeeded.whenFalse, input?.failure);
  const risk = { ...details, succeeded, site: run.site(node) };
  run.frame.risks.push(risk);
  run.risks.push(risk);
  return risk;
}

const CONVERSIONS = {
  String: { gives: Type.string, failsOn: OBJECTS | Type.symbol },
  Number: { gives: Type.number, failsOn: OBJECTS | Type.symbol | Type.bigint },
  BigInt: { gives: Type.bigint, failsOn: ANY & ~(Type.bigint | Type.boolean) },
  Object: { gives: OBJECTS, failsOn: NULLISH },
  Boolean: { gives: Type.boolean, failsOn: 0 },
};

/** `name` is the target as the API spells it: `Int32`, `double`, `string`. */
export function convert(run: Run, node: Call, value: JsValue, name: string, style: Risk['style']): Outcome {
  const target = /string/i.test(name)
    ? 'String'
    : /object|function/i.test(name)
      ? 'Object'
      : /bool/i.test(name)
        ? 'Boolean'
        : /bigint/i.test(name)
          ? 'BigInt'
          : 'Number';
  const { gives, failsOn } = CONVERSIONS[target];
  const types = run.state!.typesOf(value);
  checkThrown(run, node);
  const subject = subjectOf(value);
  // An object converts to itself, so what is known of it carries over.
  const result =
    (types & ~gives) === 0
      ? newValue({ kind: 'js', origin: value.origin, inner: subject })
      : target === 'Object'
        ? run.input(`Object ${subject.id}`, { possible: gives, origin: value.origin })
        : run.remember(`${target} ${subject.id}`, () =>
            newValue({ kind: 'js', possible: gives, origin: value.origin }),
          );
  if (target === 'Object' && !result.inner) [result.twin, subject.twin] = [subject, result];
  if (run.vouched.has(subject)) run.vouched.add(subjectOf(result));
  const failing = types & failsOn;
  if (!failing) return { result };
  if (target !== 'Object' && failing & OBJECTS) noteJavaScriptRan(run, node);

  const fromJson = (failing & (Type.otherObject | Type.array | Type.null)) !== 0;
  const example =
    target === 'Object'
      ? failing & Type.null
        ? 'null'
        : 'undefined'
      : fromJson
        ? '{"toString":1}'
        : failing & OBJECTS
          ? 'an object whose toString or valueOf throws'
          : 'a Symbol';
  const fatal = (failing & ~CLASS_TESTED) !== 0 && !isVouchedFor(run, value);
  const input = { failure: fact(subject, failsOn), success: target === 'Object' ? fact(subject, ~failsOn) : undefined };
  const twist = target === 'Object' ? undefined : 'unconvertible';
  return { result, risk: newRisk(run, node, { style, origin: value.origin, example, fromJson, fatal, twist }, input) };
}

/** Reading, writing, testing or listing properties. A getter, a setter or a proxy can run, and null has no properties. */
export function touchProperty(
  run: Run,
  node: Call,
  object: JsValue,
  key: Value | undefined,
  style: Risk['style'],
  canBeNull = false,
): Outcome {
  if (object.origin.trust === 'receiver' && !run.context.distrustsPrototypes) return { result: newValue() };
  checkThrown(run, node);
  checkPending(run);
  const reads = /^(get|napi_get_(named_)?(property|element)$)/i.test(node.name) && !/Names|Attributes/.test(node.name);
  const lists = /names/i.test(node.name);
  // An element that a loop reads is described as the first.
  const name = key?.literal ?? key?.constant ?? (run.loops.length > 0 && !key?.origin ? 0 : undefined);
  const origin = {
    label: `a property of ${object.origin.label.replace('a property of ', '')}`,
    trust: object.origin.trust,
    path: object.origin.path && name !== undefined ? [...object.origin.path, name] : undefined,
  };
  const identity = typeof name === 'string' ? name : key?.id;
  const result = reads ? run.input(`${subjectOf(object).id} get ${identity}`, { possible: ANY, origin }) : newValue();
  // Elements that one loop has tested are probably the ones that the next loop uses.
  if (reads && name === 0 && key?.constant === undefined && origin.path && run.tested.has(String(origin.path)))
    run.vouched.add(result);
  noteJavaScriptRan(run, node);
  const isPlain = (run.state!.typesOf(object) & (Type.otherObject | Type.array)) !== 0;
  const example = reads
    ? 'an object whose getter throws'
    : /set/i.test(node.name) && !lists
      ? 'an object whose setter throws'
      : 'a Proxy whose trap throws';
  const fatal = isPlain && (reads || /set/i.test(node.name) || (run.state!.typesOf(object) & Type.otherObject) !== 0);
  const cause = canBeNull
    ? ({ twist: 'null', example: 'null', fromJson: true } as const)
    : ({ twist: 'throwing', example, fromJson: false } as const);
  return { result, risk: newRisk(run, node, { style, origin: object.origin, fatal, ...cause }) };
}

export const isNullable = (run: Run, value: Value): boolean => (run.state!.typesOf(value) & NULLISH) !== 0;

/** Calling or constructing. A function that the addon holds may be one that JavaScript gave it earlier. */
export function invoke(run: Run, node: Call, callee: Value | undefined, args: Value[], style: Risk['style']): Outcome {
  const constructs = /new/i.test(node.name);
  if (!isJs(callee) && constructs && !args.some((each) => each.kind !== 'number' && each.origin))
    return { result: newValue() };
  const origin: Origin = isJs(callee)
    ? callee.origin
    : { label: constructs ? 'the constructor' : 'the callback', trust: 'doubtful' };
  checkPending(run);
  if (isJs(callee) || !constructs) noteJavaScriptRan(run, node);
  const returned = { trust: origin.trust, label: `the result of ${origin.label}` };
  const result = constructs ? newValue() : newValue({ kind: 'js', possible: ANY, origin: returned });
  return {
    result,
    risk: newRisk(run, node, {
      style,
      origin,
      example: 'a function that throws',
      fromJson: false,
      fatal: true,
      twist: 'throwing',
    }),
  };
}

/** The address of a buffer's memory. */
export function pointerInto(run: Run, { origin }: Value): Value {
  const exposed = newEvent();
  run.borrowed.set(exposed, undefined);
  run.state!.facts.set(exposed, TAKEN);
  return newValue({ kind: 'pointer', inner: exposed, origin });
}

/** The answer to a test of an object's class. `instanceof` looks only at the prototype, which any object can borrow. */
export const classTest = (value: Value, { name }: Call): Value =>
  newValue({
    origin: value.origin,
    whenTrue: fact(subjectOf(value), /instanceof/i.test(name) ? CLASS_TESTED : Type.instance),
  });

/** A result that has to be unwrapped before use: V8's Maybe and MaybeLocal, NAN's Maybe and Napi::Maybe. */
export const maybe = ({ result, risk }: Outcome): Value =>
  newValue({ kind: 'maybe', inner: result, risk, origin: result.origin });

export const withRisk = ({ result, risk }: Outcome): Value =>
  risk ? newValue({ ...result, inner: result.kind === 'js' ? subjectOf(result) : result.inner, risk }) : result;

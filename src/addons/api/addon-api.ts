// node-addon-api. With C++ exceptions a failed call unwinds to JavaScript. Without them it returns an empty value,
// or with NODE_ADDON_API_ENABLE_MAYBE an empty Napi::Maybe.
import { isArithmetic, lengthOf, numberFrom } from '../flow/numbers.js';
import type { Run } from '../flow/run.js';
import { newValue, subjectOf, type Value } from '../flow/value.js';
import { noteCallIntoJavaScript } from '../rules/throw-at-termination.js';
import { use } from '../rules/use.js';
import { newCall } from '../syntax/lower-expression.js';
import type { Expression } from '../syntax/tree.js';
import {
  convert,
  type Invoked,
  invoke,
  isJs,
  isNullable,
  maybe,
  type Outcome,
  pointerInto,
  touchProperty,
  withRisk,
} from './operations.js';

function resultOf({ context }: Run, outcome: Outcome): Value {
  if (!context.returnsMaybe) return context.cppExceptions ? outcome.result : withRisk(outcome);
  if (outcome.risk) outcome.risk.style = 'Maybe';
  return maybe(outcome);
}

export function addonApiCall(run: Run, { node, receiver, args }: Invoked): Value | undefined {
  const { name } = node;
  if (!receiver || node.arrow) return undefined;
  if (name === 'Call' || name === 'MakeCallback' || (isJs(receiver) && (name === 'New' || name === '()'))) {
    use(run, receiver, node);
    noteCallIntoJavaScript(run, node);
    return resultOf(run, invoke(run, node, receiver, args, 'empty handle'));
  }
  if (!isJs(receiver)) return undefined;
  if (name === 'Type') return newValue({ kind: 'typeOf', inner: receiver, origin: receiver.origin });
  if (name === 'Env') return newValue();

  const canBeNull = isNullable(run, receiver);
  const target = /^To(String|Number|Object|Boolean)$/.exec(name)?.[1];
  use(run, receiver, node, target || name === 'StrictEquals' ? 'any value' : 'receiver');
  if (target) return resultOf(run, convert(run, node, receiver, target, 'empty handle'));
  if (/^(Get|Set|Has|HasOwnProperty|Delete|GetPropertyNames)$/.test(name)) {
    const outcome = touchProperty(run, node, receiver, args[0], 'empty handle', canBeNull);
    return /^(Get|Set)/.test(name) || run.context.returnsMaybe ? resultOf(run, outcome) : newValue();
  }
  if (/^(Int32|Uint32|Int64|Double|Float)Value$/.test(name)) return numberFrom(run, receiver, name);
  if (/^(Byte|Element)?Length$/.test(name)) return lengthOf(run, receiver);
  if (name === 'ArrayBuffer') return newValue({ kind: 'js', origin: receiver.origin, inner: subjectOf(receiver) });
  return name === 'Data' ? pointerInto(run, receiver) : run.remember(`${subjectOf(receiver).id}.${name}`);
}

/** `object["key"]` reads a property, and `bytes[3]` reads memory. */
export function addonApiIndex(run: Run, node: Expression, object: Value, key: Value): Value {
  const canBeNull = isNullable(run, object);
  use(run, object, node);
  if (!isJs(object) || /Buffer|\dArray|TypedArray/.test(object.cast?.type ?? '')) return newValue();
  return resultOf(run, touchProperty(run, newCall('Get', [], node), object, key, 'empty handle', canBeNull));
}

/** Napi::Number and Napi::String turn into C++ values when they are stored in one. */
export function convertImplicitly(run: Run, value: Value, type: string, node: Expression): Value {
  const isNumber = isArithmetic(type);
  if (!isNumber && !/\bstd::(u16)?string\b/.test(type)) return value;
  use(run, value, node);
  return isNumber && value.origin ? numberFrom(run, value, type) : newValue();
}

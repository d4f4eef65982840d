// V8 and NAN.
import { OBJECTS } from '../flow/js-types.js';
import { lengthOf, numberFrom } from '../flow/numbers.js';
import type { Run } from '../flow/run.js';
import { type JsValue, newValue, subjectOf, type Value } from '../flow/value.js';
import { newString } from '../rules/oversized-result.js';
import { reportSwallowed } from '../rules/pending-exception.js';
import { checkType } from '../rules/unchecked-cast.js';
import { checkUnwrap } from '../rules/unchecked-unwrap.js';
import { use } from '../rules/use.js';
import { type Call, type Expression, simpleType } from '../syntax/tree.js';
import { maybeCall } from './maybe.js';
import {
  convert,
  type Invoked,
  invoke,
  isJs,
  isNullable,
  maybe,
  pointerInto,
  touchProperty,
  withRisk,
} from './operations.js';

const READS_PROPERTY = /^(Get|GetRealNamedProperty|Get(Own)?PropertyNames|GetOwnPropertyDescriptor)$/;
const ANSWERS_ABOUT_PROPERTY = /^(Set|Has|HasOwnProperty|Delete|DefineOwnProperty|CreateDataProperty)$/;
const CALLS = /^(Call|CallAsFunction|MakeCallback|NewInstance|CallAsConstructor)$/;

export function v8Call(run: Run, call: Invoked): Value | undefined {
  const { node, receiver, args } = call;
  if (receiver?.kind === 'maybe') return maybeCall(run, call, receiver);
  if (node.arrow && isJs(receiver)) return handleCall(run, call, receiver);
  if (node.arrow && isOwnObjectAccess(run, node, node.receiver)) return handleCall(run, call, ownObject());
  if (node.arrow && CALLS.test(node.name))
    return called(run, call, receiver, takesContext(run, call) || args.length > 2);
  if (receiver) return undefined;

  const value = args.find(isJs);
  if (value && /^Utf8(String|Value)$|^TwoByteValue$/.test(node.name)) {
    use(run, value, node, 'any value');
    const { risk } = convert(run, node, value, 'String', 'null pointer');
    // NAN's class gives an empty string after a failure. V8's gives a null pointer.
    const text = { origin: value.origin };
    if (!risk || !node.scope.endsWith('String')) return newValue({ text });
    return newValue({ text, risk, whenTrue: risk.succeeded.whenTrue });
  }
  const isNanString = node.scope === 'Nan' && node.name === 'New' && /^(|(v8::)?String)$/.test(node.typeArgument);
  if (isNanString || /^NewFrom(Utf8|OneByte|TwoByte)$/.test(node.name)) return newString(run, call);
  if (node.scope !== 'Nan') return undefined;
  const [first] = args;
  if (CALLS.test(node.name)) return called(run, call, node.name === 'MakeCallback' ? args[1] : first, true);
  if (!isJs(first))
    return isOwnObjectAccess(run, node) ? propertyCall(run, call, ownObject(), args[1], true) : undefined;
  if (node.name === 'To') return converted(run, call, first, simpleType(node.typeArgument), true);
  if (node.name === 'GetInternalFieldPointer') return checkUnwrap(run, node, first, node.args[0]!);
  return propertyCall(run, call, first, args[1], true);
}

const ownObject = (): JsValue =>
  Object.assign(newValue({ kind: 'js', possible: OBJECTS }), {
    origin: { label: 'a prototype', trust: 'doubtful' as const },
  });

/** A Get or Set on an object that the addon made or keeps. `Set` is also a method of templates and of return values. */
function isOwnObjectAccess(run: Run, { name }: Call, object?: Expression): boolean {
  if (!run.context.distrustsPrototypes || (name !== 'Get' && name !== 'Set')) return false;
  if (object?.kind === 'call')
    return /^(\w*[oO]bject|handle)$/.test(object.name) || /\b(Object|Array)$/.test(object.typeArgument);
  const type = object?.kind === 'name' ? run.frame.locals.get(object.name)?.type : undefined;
  return object === undefined || /^(Object|Array)$/.test(simpleType(type ?? ''));
}

/** V8's older calls take no context, and return an empty handle where the newer return a Maybe. */
function takesContext(run: Run, { node }: Invoked): boolean {
  return node.args[0] !== undefined && /context|ctx/i.test(run.textOf(node.args[0]));
}

function called(run: Run, { node, args }: Invoked, callee: Value | undefined, modern: boolean): Value {
  if (callee) use(run, callee, node);
  const outcome = invoke(run, node, callee, args, modern ? 'MaybeLocal' : 'empty handle');
  return modern ? maybe(outcome) : withRisk(outcome);
}

function converted(run: Run, { node }: Invoked, value: JsValue, target: string, modern: boolean): Value {
  use(run, value, node, 'any value');
  // Nan::To<Function> tests the type. It converts nothing, and throws nothing.
  if (target === 'Function') {
    const isUnwrappedAtOnce = /^\s*\.\s*ToLocalChecked\b/.test(run.textOf({ start: node.end, end: node.end + 40 }));
    if (isUnwrappedAtOnce) checkType(run, node, value, node.args[0]!, 'Function');
    return newValue();
  }
  const isPlain = /^[a-z]|Value$/.test(target);
  const outcome = convert(run, node, value, target, !modern ? 'empty handle' : isPlain ? 'Maybe' : 'MaybeLocal');
  if (!isPlain) return modern ? maybe(outcome) : withRisk(outcome);
  if (outcome.risk) outcome.risk.givesZero = node.scope === 'Nan';
  if (!modern && outcome.risk) reportSwallowed(run, outcome.risk);
  const result = /bool/i.test(target) ? newValue() : numberFrom(run, value, target);
  return modern ? maybe({ ...outcome, result }) : result;
}

function propertyCall(
  run: Run,
  { node }: Invoked,
  object: JsValue,
  key: Value | undefined,
  modern: boolean,
): Value | undefined {
  const reads = READS_PROPERTY.test(node.name);
  if (!reads && !ANSWERS_ABOUT_PROPERTY.test(node.name)) return undefined;
  // V8 looks a property up on any value, as JavaScript does. The other calls read the value as an object.
  const takesAnyValue = /^(Get|Set|Has)$/.test(node.name) && !/^(Map|Set)$/.test(object.cast?.type ?? '');
  const canBeNull = takesAnyValue && node.name !== 'Has' && isNullable(run, object);
  use(run, object, node, takesAnyValue && !object.risk ? 'passed' : 'receiver');
  if (/^(Map|Set)$/.test(object.cast?.type ?? '')) return newValue();
  const outcome = touchProperty(
    run,
    node,
    object,
    key,
    !modern ? 'empty handle' : reads ? 'MaybeLocal' : 'Maybe',
    canBeNull,
  );
  if (outcome.risk) outcome.risk.givesZero = node.scope === 'Nan' && !reads;
  return modern ? maybe(outcome) : reads || node.name === 'Set' ? withRisk(outcome) : newValue();
}

function handleCall(run: Run, call: Invoked, handle: JsValue): Value {
  const { node, args } = call;
  const { name } = node;
  const target =
    /^To(String|Number|Integer|Int32|Uint32|Object|BigInt)$/.exec(name)?.[1] ??
    /^(Number|Integer|Int32|Uint32)Value$/.exec(name)?.[0];
  if (target)
    return converted(
      run,
      call,
      handle,
      target,
      args.length > 0 && (takesContext(run, call) || !/isolate/i.test(run.textOf(node.args[0]!))),
    );
  if (CALLS.test(name)) return called(run, call, handle, takesContext(run, call));
  const modern = takesContext(run, call) || args.length > (name === 'Set' ? 2 : name.endsWith('Names') ? 0 : 1);
  const property = propertyCall(run, call, handle, args[modern ? 1 : 0], modern);
  if (property) return property;
  if (/^Get(AlignedPointerFrom)?InternalField$/.test(name)) return checkUnwrap(run, node, handle, node.receiver!);

  use(
    run,
    handle,
    node,
    /^(Is\w+|\w*Equals|SameValue|BooleanValue|To\w+|TypeOf)$/.test(name) ? 'any value' : 'receiver',
  );
  if (name === 'InternalFieldCount') run.vouched.add(subjectOf(handle));
  if (name === 'Value' && !/External|Boolean/.test(handle.cast?.type ?? ''))
    return numberFrom(run, handle, handle.cast?.type ?? '');
  if (/^(Byte|Utf8)?Length$/.test(name)) return lengthOf(run, handle);
  if (/^(Buffer|GetBackingStore|GetContents)$/.test(name))
    return newValue({ kind: 'js', origin: handle.origin, inner: subjectOf(handle) });
  return name === 'Data' ? pointerInto(run, handle) : run.remember(`${subjectOf(handle).id}->${name}`);
}

// Calls that read the same in V8, NAN and node-addon-api, and Stanchion's own.
import { evaluate } from '../flow/expressions.js';
import { ANY, OBJECTS, typeNamed, VIEWS } from '../flow/js-types.js';
import { argumentCount, lengthOf, typeTest } from '../flow/numbers.js';
import type { Run } from '../flow/run.js';
import { both, negation, newFlag, newValue, NO, NOTHING, subjectOf, TRUE, type Value } from '../flow/value.js';
import { noteJavaScriptRan } from '../rules/stale-pointer.js';
import { noteErrorCleared, noteThrow, nothingThrown } from '../rules/throw-without-return.js';
import { checkType } from '../rules/unchecked-cast.js';
import { checkUnwrap } from '../rules/unchecked-unwrap.js';
import { use } from '../rules/use.js';
import { type Call, childrenOf, type Expression, simpleType } from '../syntax/tree.js';
import { classTest, type Invoked, isJs, maybe, pointerInto } from './operations.js';

const THROWS = /^(Throw\w*(Error|Exception)|ThrowAsJavaScriptException|napi_throw\w*)$/;

export function sharedCall(run: Run, call: Invoked): Value | undefined {
  const { node, receiver, args } = call;
  const { name, scope } = node;
  const [first] = args;
  if (THROWS.test(name)) return noteThrow(run, node);
  if (scope === 'stanchion') return safeApiCall(run, call);
  if (receiver?.kind === 'arguments') return argumentsCall(run, receiver, name);
  if (name === 'IsExceptionPending' || name === 'HasCaught') {
    const whenFalse = run.risks
      .slice(-32)
      .reduce<Value['whenFalse']>((all, risk) => both(all, risk.succeeded.whenTrue), NOTHING);
    const calm = new Map([[run.pending.event, NO]]);
    return newValue({ whenFalse: both(both(whenFalse, calm), nothingThrown(run)) });
  }
  if (name === 'GetAndClearPendingException') return noteErrorCleared(run);
  // A string that is made from a literal still names the property that it is used to read.
  const literal =
    /^(New|NewFromUtf8\w*)$/.test(name) && /(String|^Nan)$/.test(scope) && args.find((each) => each.literal);
  if (literal && !args.some((each) => each.origin)) return literal;
  if (name === 'ToLocalChecked' && receiver?.literal) return receiver;
  if (isJs(receiver)) return methodCall(run, call, receiver);
  if (!isJs(first)) return undefined;

  const isOnBuffer = /\bBuffer$/.test(scope) && !receiver;
  if (name === 'HasInstance') run.tested.add(String(first.origin.path));
  if (name === 'HasInstance')
    return isOnBuffer || run.frame.unit.source.path.endsWith('buffer.cc')
      ? typeTest(first, VIEWS, true)
      : classTest(first, node);
  if (name === 'Cast' && args.length === 1) return cast(run, node, first, node.args[0]!, scope);
  if (name === 'Unwrap') return checkUnwrap(run, node, first, node.args[0]!);
  if (isOnBuffer && (name === 'Data' || name === 'Length')) {
    checkType(run, node, first, node.args[0]!, 'Buffer');
    return name === 'Data' ? pointerInto(run, first) : lengthOf(run, first);
  }
  // Copying a handle, as in `Local<Value> copy(info[0])`.
  if (args.length === 1 && /^(Local|Handle|Escape|move|Value|auto)$/.test(name)) return first;
  return undefined;
}

function safeApiCall(run: Run, { node, args }: Invoked): Value {
  if (node.name === 'require') return args[1] ?? newValue();
  const step =
    node.name === 'attempt' && node.args[1]?.kind === 'lambda' ? childrenOf(node.args[1].routine.body)[0] : undefined;
  const origin = step?.kind === 'return' && step.value ? evaluate(run, step.value).origin : args.find(isJs)?.origin;
  if (origin && !/^(With|WithThis|checked|attempt|wrap)$/.test(node.name)) noteJavaScriptRan(run, node);
  if (node.name !== 'checked' || !args[0]?.origin) return newValue({ origin });
  const type = simpleType(node.typeArgument);
  const possible = type === 'Value' ? ANY : typeNamed(type)?.mask;
  return possible ? newValue({ kind: 'js', possible, origin: { label: args[0].origin.label } }) : newValue();
}

function argumentsCall(run: Run, info: Value, name: string): Value {
  if (name === 'Length') return argumentCount(run, info);
  // node-addon-api refuses a call without new before it reaches a constructor.
  if (name === 'IsConstructCall' && run.frames[0]!.routine.returns === '') return TRUE;
  if (name === 'IsConstructCall') return run.remember(name, () => newFlag({ origin: { label: 'a call without new' } }));
  return name === 'This' || name === 'Holder' ? receiverOf(run) : run.remember(`info.${name}`);
}

export const receiverOf = (run: Run): Value =>
  run.remember('receiver', () =>
    newValue({ kind: 'js', possible: OBJECTS, origin: { label: '"this"', trust: 'receiver' } }),
  );

function methodCall(run: Run, { node, args }: Invoked, receiver: Value): Value | undefined {
  const { name } = node;
  if (name === 'As') return cast(run, node, receiver, node.receiver!, node.typeArgument);
  if (name === 'IsEmpty') return receiver.risk ? negation(receiver.risk.succeeded) : newValue();
  if (name === 'InstanceOf' || name === 'CheckTypeTag') {
    const result = classTest(receiver, node);
    return name === 'InstanceOf' && (node.arrow || run.context.returnsMaybe) ? maybe({ result }) : result;
  }
  const tested = name.startsWith('Is') && args.length === 0 ? typeNamed(name.slice(2)) : undefined;
  if (!tested) return undefined;
  // V8 reads through the handle for a test. node-addon-api answers for an empty value too.
  if (node.arrow) use(run, receiver, node, 'any value');
  // Arguments that are tested in a loop are probably all tested.
  if (receiver.origin!.label === 'an argument') run.vouched.add(run.remember('every argument'));
  run.tested.add(String(receiver.origin!.path));
  if (tested.whole) return typeTest(receiver, tested.mask, true);
  const flag = run.remember(`${subjectOf(receiver).id} ${name}`, newFlag);
  const test = typeTest(receiver, tested.mask, false);
  return newValue({ ...test, whenTrue: both(test.whenTrue, flag.whenTrue), whenFalse: flag.whenFalse });
}

/** A cast is judged when its result is used, since the test sometimes comes after it. */
export function cast(run: Run, node: Call, value: Value, operand: Expression, target: string): Value {
  const { frame } = run;
  const made = { site: run.site(node), operand, type: simpleType(target), frame, branches: frame.branches };
  const result = newValue({ kind: 'js', origin: value.origin, inner: subjectOf(value), risk: value.risk, cast: made });
  if (run.context.program.defines('NODE_ADDON_API_ENABLE_TYPE_CHECK_ON_AS')) use(run, result, node);
  return result;
}

import { newRisk, type Outcome, withRisk } from '../api/operations.js';
import { triggerOf } from '../flow/call-shape.js';
import { CLASS_TESTED, Type } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import { fact, type JsValue, newValue, subjectOf, type Value } from '../flow/value.js';
import type { Call, Expression } from '../syntax/tree.js';
import { capitalized, type Repair } from './defect.js';
import { use } from './use.js';

const needsCheck = (run: Run, value: Value): boolean =>
  value.origin!.trust !== 'receiver' && run.state!.typesOf(value) !== Type.instance;

const passedInstanceOf = (run: Run, value: Value): boolean => (run.state!.typesOf(value) & ~CLASS_TESTED) === 0;

/** The simplest object that gets this far with nothing native behind it. */
const impostorFor = (run: Run, value: Value): string =>
  passedInstanceOf(run, value) ? 'an object made with Object.create(Class.prototype)' : 'a plain object';

function report(run: Run, node: Call, value: Value, aborts: boolean, fix: string, repair?: Repair): void {
  const origin = value.origin!;
  const outcome = aborts
    ? `${impostorFor(run, value)} crashes the process`
    : 'a wrapped object of another class is read as this one';
  const check = passedInstanceOf(run, value) ? 'with no check but instanceof' : 'without a check of its class';
  run.report({
    rule: 'unchecked-unwrap',
    severity: aborts ? 'error' : 'warning',
    site: run.site(node),
    origin,
    fromJson: aborts && !passedInstanceOf(run, value),
    trigger: triggerOf(run, origin, fact(subjectOf(value), Type.otherObject | Type.array | Type.heir)),
    message: `${capitalized(origin.label)} is unwrapped ${check}; ${outcome}.`,
    fix,
    repair,
  });
}

/** V8's wrappers read an internal field that may not be there. */
export function checkUnwrap(run: Run, node: Call, value: Value, subject: Expression): Value {
  if (run.frame.unit.dialect === 'node-addon-api') {
    const { result, risk } = checkNodeApiUnwrap(run, node, value as JsValue);
    return run.context.cppExceptions ? result : withRisk({ result, risk });
  }
  use(run, value, node, 'any value');
  if (needsCheck(run, value)) {
    const aborts = !run.vouched.has(subjectOf(value));
    const repair: Repair | undefined = aborts
      ? { kind: 'wrapped', at: node, subject, label: value.origin!.label }
      : undefined;
    report(
      run,
      node,
      value,
      aborts,
      "Throw a TypeError unless the class's FunctionTemplate says HasInstance().",
      repair,
    );
    // Any call that gets past this line has passed a wrapped object.
    if (run.state!.typesOf(value) & Type.instance) run.state!.assume(fact(subjectOf(value), Type.instance));
  }
  return newValue();
}

/** napi_unwrap fails on a plain object, but hands over what any addon wrapped. */
export function checkNodeApiUnwrap(run: Run, node: Call, value: JsValue): Outcome {
  if (!needsCheck(run, value)) return { result: newValue() };
  const fromJson = !passedInstanceOf(run, value);
  if (fromJson)
    report(
      run,
      node,
      value,
      false,
      'Tag the object when you wrap it, and check the tag with napi_check_object_type_tag.',
    );
  const style = node.name === 'napi_unwrap' ? 'status' : 'unwrap';
  const details = { style, origin: value.origin, example: impostorFor(run, value), fromJson, fatal: true } as const;
  const risk = newRisk(run, node, details, {
    failure: fact(subjectOf(value), ~Type.instance),
    success: fact(subjectOf(value), Type.instance),
  });
  return { result: newValue({ whenTrue: risk.succeeded.whenTrue }), risk };
}

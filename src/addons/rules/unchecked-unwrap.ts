import { newRisk, type Outcome, withRisk } from '../api/operations.js';
import { Type } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import { type JsValue, newValue, type Origin, subjectOf, type Value } from '../flow/value.js';
import type { Call, Expression } from '../syntax/tree.js';
import { capitalized, type Repair } from './defect.js';
import { use } from './use.js';

const needsCheck = (run: Run, value: Value): boolean =>
  value.origin!.trust !== 'receiver' && run.state!.typesOf(value) !== Type.instance;

function report(run: Run, node: Call, origin: Origin, aborts: boolean, fix: string, repair?: Repair): void {
  const outcome = aborts
    ? 'a plain object crashes the process'
    : 'a wrapped object of another class is read as this one';
  run.report({
    rule: 'unchecked-unwrap',
    severity: aborts ? 'error' : 'warning',
    site: run.site(node),
    origin,
    fromJson: aborts,
    message: `${capitalized(origin.label)} is unwrapped without a check of its class; ${outcome}.`,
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
      value.origin!,
      aborts,
      "Throw a TypeError unless the class's FunctionTemplate says HasInstance().",
      repair,
    );
  }
  return newValue();
}

/** napi_unwrap fails on a plain object, but hands over what any addon wrapped. */
export function checkNodeApiUnwrap(run: Run, node: Call, value: JsValue): Outcome {
  if (!needsCheck(run, value)) return { result: newValue() };
  report(
    run,
    node,
    value.origin,
    false,
    'Tag the object when you wrap it, and check the tag with napi_check_object_type_tag.',
  );
  const style = node.name === 'napi_unwrap' ? 'status' : 'unwrap';
  const risk = newRisk(run, node, {
    style,
    origin: value.origin,
    example: 'a plain object',
    fromJson: true,
    fatal: true,
  });
  return { result: newValue({ whenTrue: risk.succeeded.whenTrue }), risk };
}

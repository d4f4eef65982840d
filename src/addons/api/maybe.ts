// Unwrapping a result that may be missing. V8, NAN and node-addon-api each have a Maybe, with names of their own.
import type { Run } from '../flow/run.js';
import { both, negation, newValue, type Value } from '../flow/value.js';
import { checkResult } from '../rules/unchecked-conversion.js';
import { type Invoked, withRisk } from './operations.js';

export function maybeCall(run: Run, { node, args }: Invoked, { inner, risk }: Value): Value {
  const succeeded = risk?.succeeded ?? newValue();
  switch (node.name) {
    case 'ToLocalChecked':
    case 'FromJust':
    case 'ToChecked':
    case 'Check':
    case 'Unwrap':
      return risk ? checkResult(run, risk, node, inner!) : inner!;
    case 'ToLocal':
    case 'To':
    case 'UnwrapTo':
      if (args[0]?.variable)
        run.write(args[0].variable, withRisk({ result: inner!, risk: inner!.kind === 'js' ? risk : undefined }));
      return newValue({ whenTrue: succeeded.whenTrue, whenFalse: succeeded.whenFalse, origin: succeeded.origin });
    case 'IsEmpty':
    case 'IsNothing':
      return negation(succeeded);
    case 'IsJust':
      return succeeded;
    default:
      return inner!.kind === 'other' ? newValue({ whenTrue: both(inner!.whenTrue, succeeded.whenTrue) }) : inner!;
  }
}

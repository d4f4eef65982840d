import { isVouchedFor } from '../api/operations.js';
import { type Trigger, triggerOf } from '../flow/call-shape.js';
import { CLASS_TESTED, described, OBJECTS, Type, typeNamed, VIEWS } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import { type Cast, fact, type Site, subjectOf, type Value } from '../flow/value.js';
import { type Call, type Expression, ungrouped } from '../syntax/tree.js';
import { capitalized, type Repair } from './defect.js';
import type { Usage } from './use.js';

/** V8 reads these as garbage, or throws when it calls them. The others it follows as pointers. */
const SURVIVABLE = /^(Number|Integer|Int32|Uint32|Boolean|Function)$/;

const SAME_LAYOUT = [VIEWS, Type.arrayBuffer | Type.sharedArrayBuffer];

/** The arguments that give the value a type that it should not have. From here on it is taken to have none of those. */
function wrongTypes(run: Run, value: Value, typeName: string): Trigger | undefined {
  const named = typeNamed(typeName)?.mask;
  if (!named || !run.state || value.origin?.trust === 'receiver') return undefined;
  // The test of a class can stand for the test of any kind of object.
  const allowed = named | (SAME_LAYOUT.find((types) => types & named) ?? 0) | (named & OBJECTS ? CLASS_TESTED : 0);
  const types = run.state.typesOf(value);
  const trigger = types & ~allowed ? triggerOf(run, value.origin, fact(subjectOf(value), ~allowed)) : undefined;
  if (types & allowed) run.state.assume(fact(subjectOf(value), allowed));
  return trigger;
}

function report(
  run: Run,
  value: Value,
  site: Site,
  type: string,
  fatal: boolean,
  trigger: Trigger,
  repair?: Repair,
): void {
  const outcome = fatal ? 'can crash the process' : 'gives garbage or fails later';
  run.report({
    rule: 'unchecked-cast',
    severity: fatal && !isVouchedFor(run, value) ? 'error' : 'warning',
    site,
    origin: value.origin,
    fromJson: true,
    trigger,
    message: `${capitalized(value.origin!.label)} is used as ${described(type)} without a check; another type ${outcome}.`,
    fix: `Throw a TypeError and return unless ${type === 'Buffer' ? 'it is a Buffer' : `it Is${type === 'Integer' ? 'Number' : type}()`}.`,
    repair,
  });
}

export function checkCast(run: Run, value: Value, cast: Cast, usage: Usage): void {
  const aborts = run.context.program.defines('NODE_ADDON_API_ENABLE_TYPE_CHECK_ON_AS');
  const isAddonApi = cast.site.unit.dialect === 'node-addon-api';
  // node-addon-api checks the type when the value is used, and with C++ exceptions that ends the call cleanly.
  if (isAddonApi && !aborts && (run.context.cppExceptions || usage === 'passed')) return;
  // An array's length is a field of the object itself, so only a small integer has none to read.
  const isSurvivable =
    SURVIVABLE.test(cast.type) || (cast.type === 'Array' && !(run.state!.typesOf(value) & Type.number));
  const trigger = wrongTypes(run, value, cast.type);
  if (!trigger) return;

  // After a branch the value may be optional, so the guard has to stand where it is used.
  const isDirect = cast.frame.branches === cast.branches;
  const isArgument = ungrouped(cast.operand).kind === 'index';
  const subject = isDirect || isArgument ? cast.operand : cast.holder;
  const at = isDirect ? cast.site.node : cast.frame.at;
  const repair: Repair | undefined =
    subject && at
      ? {
          kind: 'type',
          at,
          subject,
          type: cast.type,
          label: value.origin!.label,
          replaces: isDirect ? cast.site.node : undefined,
        }
      : undefined;
  report(
    run,
    value,
    cast.site,
    cast.type,
    aborts || (!isAddonApi && usage === 'receiver' && !isSurvivable),
    trigger,
    repair,
  );
}

/** For a call that aborts on any other type, whatever the value was cast to. */
export function checkType(run: Run, node: Call, value: Value, subject: Expression, type: string): void {
  const trigger = wrongTypes(run, value, type);
  if (trigger)
    report(run, value, run.site(node), type, true, trigger, {
      kind: 'type',
      at: node,
      subject,
      type,
      label: value.origin!.label,
    });
}

// Holds what a binding needs in order to fail against what a wrapper hands it on one trail.
import { type CallShape, type Demand, startsWith, type Trigger } from '../flow/call-shape.js';
import { Type } from '../flow/js-types.js';
import type { ArgumentPath } from '../flow/value.js';
import { isWithin, type Trail, type Wish } from './trail.js';
import { input, known, opaque, partOf, type ScriptValue, UNDEFINED } from './values.js';

/** The value at one place in the arguments of a binding. */
export function valueAt(args: ScriptValue[], [first, ...keys]: ArgumentPath): ScriptValue {
  if (first === 'length') {
    // Where the user's arguments are passed on as they came, the user also chooses their number.
    const isPassedOn =
      args.length >= PASSED_ARGUMENTS &&
      args.every((each, index) => each.kind === 'input' && each.path.length === 2 && each.path[1] === index);
    return isPassedOn ? input([(args[0] as { path: ArgumentPath }).path[0]!, 'length']) : known(args.length);
  }
  return keys.reduce(
    (value: ScriptValue, key): ScriptValue => {
      if (value.kind === 'input') return partOf(value, key);
      if (value.kind === 'known')
        return key === 'length' && typeof value.value === 'string' ? known(value.value.length) : UNDEFINED;
      if (value.kind === 'opaque') return opaque();
      return value.properties.get(String(key)) ?? (value.isOpen || value.prototype ? opaque() : UNDEFINED);
    },
    args[first as number] ?? UNDEFINED,
  );
}

/** How many arguments a public function is tried with. */
export const PASSED_ARGUMENTS = 12;

function rulesOut(trail: Trail, value: ScriptValue, { types, limit }: Demand): boolean {
  if (types !== undefined) return (trail.typesOf(value) & types) === 0;
  return (
    limit !== undefined && value.kind === 'known' && typeof value.value === 'number' && !isWithin(value.value, limit)
  );
}

/** Whether the wrapper has made sure, on this trail, that the binding does not get what it fails on. */
export function isGuarded(trail: Trail, args: ScriptValue[], { shape, culprit, twist }: Trigger): boolean {
  if (!culprit?.length) return false;
  const value = valueAt(args, culprit);
  if (typeof twist === 'number' && (value.kind === 'known' ? value.value !== twist : trail.compared.has(value)))
    return true;
  // An object or function that the package wrote has no accessor of the user's.
  if (
    typeof twist === 'string' &&
    value.kind === 'thing' &&
    !value.getters &&
    (twist === 'throwing' ? value.types !== Type.function : value.types !== Type.array)
  )
    return true;
  return shape.some(
    (demand) => startsWith(culprit, demand.path) && rulesOut(trail, valueAt(args, demand.path), demand),
  );
}

/** The demands of a binding, as wishes for the user's arguments. Gives nothing if the user cannot bring them about. */
export function wishesFor(trail: Trail, args: ScriptValue[], shape: CallShape): Wish[] | undefined {
  const wishes: Wish[] = [];
  for (const demand of shape) {
    const found = valueAt(args, demand.path);
    const value = found.kind === 'opaque' ? (found.usual ?? found) : found;
    if (value.kind === 'input') wishes.push({ ...demand, path: value.path });
    else if (demand.twist !== undefined || rulesOut(trail, value, demand)) return undefined;
    else if (demand.types === undefined ? value.kind !== 'known' : trail.typesOf(value) & ~demand.types)
      return undefined;
  }
  return wishes;
}

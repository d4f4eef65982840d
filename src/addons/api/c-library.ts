// The C and C++ library calls that take a size, bound a number or end the process.
import type { Run } from '../flow/run.js';
import { FITS, newValue, TOO_HIGH, TOO_LOW, type Value } from '../flow/value.js';
import { checkAbort } from '../rules/hard-check.js';
import { checkNumber } from '../rules/numeric-range.js';
import { use } from '../rules/use.js';
import type { Invoked } from './operations.js';

const ABORTS =
  /^(abort|Abort|ABORT|UNREACHABLE|napi_fatal_error|Fatal|FatalError|terminate|__builtin_(trap|unreachable))$/;
export const RELEASES =
  /^(delete|free|f?close|[Uu]nlock|Release|(Delete|Free|Destroy)\w+|\w+_(free|destroy|close|unlock|release|delete)|(napi_)?(close|delete|free)_\w+)$/;
const COPIES = /^(mem(cpy|move|set|cmp)|strncpy|CopyBuffer|Copy|copy_n)$/;
const ALLOCATES = /^(malloc|calloc|realloc|new\[\]|resize|reserve)$/;

export function cLibraryCall(run: Run, { node, args }: Invoked): Value | undefined {
  const { name } = node;
  if (ABORTS.test(name)) return checkAbort(run, node);
  if (!args.some((each) => each.kind === 'number')) return undefined;
  if (name === 'clamp') return newValue();
  if (/^f?(min|max)$/i.test(name) && args.length === 2)
    return bounded(run, args, /min/i.test(name) ? TOO_HIGH : TOO_LOW);

  if (COPIES.test(name) || name === 'alloca') {
    for (const argument of args) use(run, argument, node, 'passed');
    checkNumber(run, args.at(-1)!, node, name === 'alloca' ? 'the size of a stack array' : 'a length', args);
    return newValue();
  }
  if (!ALLOCATES.test(name)) return undefined;
  for (const argument of args) {
    use(run, argument, node, 'passed');
    checkNumber(run, argument, node, 'the size of an allocation', []);
    for (const read of argument.reads ?? []) run.sizes.add(read);
  }
  return newValue({ sizedBy: args.flatMap((each) => each.reads ?? []) });
}

/** min is too high only if both sides are, and too low if either is. max is the reverse. */
function bounded(run: Run, [a, b]: Value[], removed: number): Value {
  const [left, right] = [run.state!.boundsOf(a!), run.state!.boundsOf(b!)];
  const possible = FITS | (left & right & removed) | ((left | right) & ~removed);
  const number = newValue({ kind: 'number', possible, origin: a!.origin ?? b!.origin, reads: [] });
  return Object.assign(number, { roots: [number] });
}

// Names the packages that a refused call passed through, so that a grant can be passed to those and no others.
import type { AnyFunction } from '../kernel/primordials.js';
import { authority } from './authority.js';
import type { Refusal } from './judge/judge.js';

/** The dependencies that worked for the refused package, outermost first. The last one made the call to `entry`. */
export function helpersIn({ principal, actor }: Refusal, entry: AnyFunction | undefined): string[] {
  if (actor === principal) return [];
  if (!entry) return [actor.name];
  const between: string[] = [];
  authority.stack.climb(actor, entry, (caller) => {
    if (caller === principal) return true;
    if (caller.kind === 'package' && caller !== actor && !between.includes(caller.name)) between.unshift(caller.name);
    return undefined;
  });
  return [...between, actor.name];
}

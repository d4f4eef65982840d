// Remembers which scripts may read a high-resolution clock. Some frameworks read it dozens of times for each request,
// and asking the Judge each time would cost far more than the reading. This file decides nothing: it keeps only those
// verdicts of the Judge that did not depend on the stack.
import type { AnyFunction } from '../../kernel/primordials.js';
import type { Judge } from './judge.js';
import type { Principal } from './principals.js';
import type { Use } from '../../io/use.js';

export const FINE_CLOCK: Use = { permission: 'hrtime', kind: 'name', resource: 'a high-resolution clock' };

/** Judges readings of a fine clock, which some programs take dozens of times for each request. */
export class ClockReaders {
  /** Scripts whose right to the clock does not depend on who calls them. */
  readonly #cleared = new Set<string | undefined>();
  #revision = 0;

  constructor(readonly judge: Judge) {}

  /** The reader, if it is refused. `script` is that of the direct caller of `clock`, where that is known. */
  refused(clock: AnyFunction, script: string | undefined): Principal | undefined {
    const { principals, stack } = this.judge;
    if (this.#revision === principals.revision && this.#cleared.has(script)) return undefined;
    // A verdict that did not read the stack holds for every caller, until a script changes hands or a package is added.
    const { searches } = stack;
    const actor = stack.readerIn(script) ?? stack.caller(clock, 'hrtime');
    if (this.judge.refusal(actor, FINE_CLOCK, clock)) return actor;
    if (this.#revision !== principals.revision) this.#cleared.clear();
    this.#revision = principals.revision;
    if (stack.searches === searches) this.#cleared.add(script);
    return undefined;
  }
}

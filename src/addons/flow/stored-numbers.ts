// A number that one call stores in an object is a divisor or a count in a later call. The first pass over an addon notes
// such members, and a second pass reads them as numbers from JavaScript.
import type { Routine } from '../syntax/tree.js';
import { numberFrom } from './numbers.js';
import type { Run } from './run.js';
import { newValue, TOO_HIGH, type Value, YES } from './value.js';

/** The member that a variable's key names, if it names one. */
const memberIn = (key: string): string | undefined => (key.startsWith(':') ? /\w*$/.exec(key)![0] : undefined);

export class StoredNumbers {
  /** By class and member: whether some call leaves it at zero, and whether one leaves it without an upper bound. */
  private readonly members = new Map<string, { canBeZero: boolean; isUnbounded: boolean }>();
  private readonly classes = new Set<string>();
  isInUse = false;

  /** Called where a binding ends without a throw. */
  note({ state, frame }: Run): void {
    const { owner } = frame.routine;
    if (this.isInUse || !owner) return;
    for (const [key, value] of state!.variables) {
      const member = value.kind === 'number' && value.roots!.length > 0 && memberIn(key);
      if (!member) continue;
      const known = this.members.get(`${owner}.${member}`);
      const canBeZero = known?.canBeZero || (value.nonzero !== undefined && state!.cases(value.nonzero) !== YES);
      const isUnbounded = known?.isUnbounded || (state!.boundsOf(value) & TOO_HIGH) !== 0;
      this.members.set(`${owner}.${member}`, { canBeZero, isUnbounded });
      this.classes.add(owner);
    }
  }

  concerns({ owner }: Routine): boolean {
    return this.classes.has(owner);
  }

  /** What a member or global holds before this call has written it. */
  firstValue(run: Run, key: string): Value {
    const member = this.isInUse && memberIn(key);
    const stored = member && this.members.get(`${run.frames[0]!.routine.owner}.${member}`);
    if (!stored) return newValue();
    const source = newValue({ origin: { label: `"${member}", which an earlier call sets,`, trust: 'stored' } });
    const number = numberFrom(run, source, '');
    if (!stored.canBeZero) number.nonzero = undefined;
    if (!stored.isUnbounded) number.possible &= ~TOO_HIGH;
    return number;
  }
}

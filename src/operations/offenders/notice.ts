import { now } from '../schedule.js';

/**
 * One change to the ban table. Processes share these and each keeps its own table, so no request waits on another
 * process. Applying a notice twice does no harm.
 */
export interface Notice {
  kind: 'strike' | 'ban' | 'unban';
  client: string;
  /** Unique in the fleet. */
  id: string;
  /** When it happened, on this process's clock. */
  at: number;
  /** A ban's length. */
  ms: number;
}

/** Carries notices to other processes. */
export type Link = (notice: Notice) => void;

const MAX_TEXT = 100;

/** A notice travels with its age and not its time, so machines need not agree on the time. */
export function encodeNotice({ at, ...notice }: Notice): Record<string, string | number> {
  return { ...notice, age: Math.max(0, Math.round(now() - at)) };
}

/** Undefined for anything that is not a notice. `delayMs` is how long it lay in the store. */
export function decodeNotice(fields: Record<string, unknown>, delayMs = 0): Notice | undefined {
  const { kind, client, id = '' } = fields;
  const [age, ms] = [Number(fields.age ?? 0), Number(fields.ms ?? 0)];
  if (kind !== 'strike' && kind !== 'ban' && kind !== 'unban') return undefined;
  if (typeof client !== 'string' || typeof id !== 'string') return undefined;
  if (client.length > MAX_TEXT || id.length > MAX_TEXT || !(age >= 0 && ms >= 0 && age + ms < Infinity)) {
    return undefined;
  }
  return { kind, client, id, at: now() - age - Math.max(0, delayMs), ms };
}

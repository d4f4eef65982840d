// Writes the event log. Writes are synchronous, so that an event survives a crash that follows it. An attack must not
// fill the disk, so events past a rate are counted and not written.
import { culpritOf } from '../../identity/culprit.js';
import { type StanchionEvent, warn } from '../../kernel/events.js';
import { stringifyJson } from '../../kernel/primordials.js';
import { isCutShort } from '../hot-spots/cut-short.js';
import { batched } from '../schedule.js';
import { AppendedFile } from './append.js';
import { rateLimit } from './outlet.js';

const BURST = 1000;
const EVERY_MS = 1000;
const MAX_TEXT = 4000;
const MAX_GROUP_TEXT = 200;
const MAX_GROUPS = 20;
const MAX_HELD = 10_000;
/** The config bounds how many of these there are, and a report that lacked one would call a used grant unused. */
const NEVER_DROPPED = new Set(['permissions', 'grant-used']);

/** Events that were counted and not written. */
interface Group {
  type: string;
  count: number;
}

const { pid } = process;

function toLine(event: object, maxText: number): string {
  return stringifyJson({ ...event, pid }, (_, value: unknown) => {
    if (typeof value === 'bigint') return String(value);
    return typeof value === 'string' && value.length > maxText ? `${value.slice(0, maxText)}…` : value;
  });
}

/** The report takes calls that were cut short out of the durations, so it needs to know roughly how long they ran. */
function cutFacts(event: StanchionEvent): object | undefined {
  const { elapsedMs } = event;
  if (!isCutShort(event)) return undefined;
  return { hotSpot: true, elapsedMs: typeof elapsedMs === 'number' ? 2 ** Math.ceil(Math.log2(elapsedMs)) : undefined };
}

/** The line for an event that belongs to the file alone. */
export const ownLine = (type: string, fields: object): string =>
  toLine({ v: 1, time: new Date().toISOString(), type, ...fields }, MAX_GROUP_TEXT);

/** The JSON lines of `--log`. What comes too fast, or finds the disk full, is counted in a `suppressed` line. */
export class FileLog {
  readonly #file: AppendedFile;
  readonly #allows = rateLimit(BURST, EVERY_MS);
  readonly #groups = new Map<string, Group>();
  readonly #held: string[] = [];
  readonly #flushSoon = batched(EVERY_MS, () => this.flush());

  constructor(path: string, onOpen?: (fd: number, rotatedPath: string) => void) {
    this.#file = new AppendedFile(path, onOpen);
  }

  record(event: StanchionEvent): void {
    if (NEVER_DROPPED.has(event.type)) {
      const line = toLine(event, Infinity);
      if (this.#write(line) || this.#held.length >= MAX_HELD) return;
      this.#held.push(line);
    } else {
      const location = event.location ?? culpritOf(event.stack);
      // Permissions bound how many denials are the first of their kind, and `learn --from-log` needs each.
      const hasRoom = (event.type === 'denial' && event.first === true) || this.#allows(event.type);
      if (hasRoom && this.#write(toLine({ ...event, location }, MAX_TEXT))) return;
      this.#count(event, location);
    }
    this.#flushSoon();
  }

  flush(): void {
    while (this.#held.length > 0 && this.#write(this.#held[0]!)) this.#held.shift();
    if (this.#groups.size > 0) {
      const groups = [...this.#groups.values()];
      const count = groups.reduce((sum, group) => sum + group.count, 0);
      const message = `${count} events were counted and not written`;
      if (this.#write(ownLine('suppressed', { message, count, groups }))) this.#groups.clear();
    }
    if (this.#held.length > 0 || this.#groups.size > 0) this.#flushSoon();
  }

  #write(line: string): boolean {
    if (this.#file.write(line)) return true;
    const { path, failure } = this.#file;
    warn('STANCHION_LOG_FAILING', `Cannot write to ${path} (${failure}). Events are counted until there is room.`);
    return false;
  }

  #count(event: StanchionEvent, location: unknown): void {
    const { type, kind, repeat, leak, permission, request } = event;
    const enforced = event.enforced === false ? false : undefined;
    const sort = { type, kind, repeat, leak, enforced, state: event.state, remote: event.remote, ...cutFacts(event) };
    const culprit = { ...sort, package: event.package, permission, location, operation: event.operation };
    const route = request && { method: request.method, path: request.path };
    // A client chooses the path, so that is the first detail to go when the groups run out.
    const choices = [{ ...culprit, request: route }, culprit, sort];
    for (const [index, facts] of choices.entries()) {
      const key = stringifyJson(facts);
      const room = index === choices.length - 1 || this.#groups.size < MAX_GROUPS * (index + 1);
      const group = this.#groups.get(key) ?? (room ? { ...facts, count: 0 } : undefined);
      if (!group) continue;
      this.#groups.set(key, group);
      group.count++;
      return;
    }
  }
}

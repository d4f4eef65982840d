// Sums the event loop's time by route for the log, and finds the most that a request and a client took without a fault.
import type { OffendersConfig } from '../../config/sections/operations.js';
import { type Owner, describeOwner, publish } from '../../kernel/events.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { addRequestGate } from '../../requests/gates.js';
import { measureLoopTime } from '../../budgets/time/loop-time.js';
import { runningLimits } from '../../budgets/time/limits.js';
import { ClientTime, DEFAULT_WINDOW_MS } from '../client-time.js';
import { addressKey, parseAddress } from '../offenders/address.js';
import { clientIdentifier } from '../offenders/identity.js';
import { Tally } from '../report/tally.js';
import { routeName } from '../route-name.js';
import { batched, now, subscribeSafely } from '../schedule.js';
import { onceServing } from '../serving.js';
import { running } from '../state.js';
import type { Publisher } from './periodic.js';

const SETTLE_MS = 1000;
const LISTED_ROUTES = 30;
/** More than one, so that the report can leave out those that were banned. */
const LISTED_CLIENTS = 5;
const MAX_CLIENTS = 10_000;

/** The time of one request or connection. */
interface Note {
  /** Noted early, since the socket may be gone by the time that the note is read. */
  address: string | undefined;
  totalMs: number;
  /** What has not yet been added to its route, and to its client. */
  routeMs: number;
  clientMs: number;
}

class Period {
  readonly routes = new Tally();
  /** The largest sum within the window that each client has reached. */
  readonly peaks = new Map<string, number>();
  longest: { route: string; ms: number } | undefined;
  requests = 0;

  notePeak(client: string, ms: number): void {
    this.peaks.set(client, Math.max(ms, this.peaks.get(client) ?? 0));
    if (this.peaks.size > LISTED_CLIENTS) this.peaks.delete(this.busiest().at(-1)!.client);
  }

  busiest(): { client: string; ms: number }[] {
    return Array.from(this.peaks, ([client, ms]) => ({ client, ms: Math.round(ms) })).sort((a, b) => b.ms - a.ms);
  }
}

type ClientNamer = (owner: Owner, address: string | undefined) => string | undefined;

/** Names a client as `offenders` does, or as it would if it were on. */
function clientNamer(config: OffendersConfig | undefined): ClientNamer {
  const { offenders } = running;
  if (offenders) return (owner) => offenders.keyOf(owner);
  if (!config) {
    return (_, address) => {
      const parsed = address === undefined ? undefined : parseAddress(address);
      return parsed && addressKey(parsed);
    };
  }
  // Audit mode keeps no bans, and must still see through the trusted proxies.
  const identify = clientIdentifier(config);
  const keys = hiddenField<string | undefined>();
  addRequestGate((owner, headers) => {
    keys.set(owner, identify(owner, headers).key);
    return false;
  });
  return (owner) => keys.get(owner);
}

class LoopTimeLog {
  period = new Period();
  readonly faulted = new WeakSet<Owner>();
  readonly #notes = new Map<Owner, Note>();
  readonly #clients: ClientTime;
  readonly #settleSoon = batched(SETTLE_MS, () => this.#settle());
  readonly #began = now();

  constructor(
    private readonly windowMs: number,
    private readonly nameClient: ClientNamer,
  ) {
    this.#clients = new ClientTime(windowMs, MAX_CLIENTS);
  }

  /** Runs in the middle of the owner's code, so it only takes a note. */
  note(owner: Owner, ms: number, totalMs: number): void {
    const { address, socket } = owner.connection;
    const note = this.#notes.get(owner) ?? {
      address: address ?? socket?.remoteAddress,
      totalMs,
      routeMs: 0,
      clientMs: 0,
    };
    this.#notes.set(owner, note);
    note.totalMs = totalMs;
    note.routeMs += ms;
    note.clientMs += ms;
    this.#settleSoon();
  }

  publish(leastMs: number): void {
    this.#settle();
    const { period, windowMs } = this;
    const { routes, longest, requests } = period;
    if (routes.total === 0 || routes.total < leastMs) return;
    this.period = new Period();
    const sumMs = Math.round(routes.total);
    publish('loop-time', {
      message: `requests and connections took ${sumMs} ms on the event loop`,
      requests,
      sumMs,
      routes: routes.top(LISTED_ROUTES).map(({ cells, count }) => ({ route: cells[0], ms: Math.round(count) })),
      longest,
      clients: period.busiest(),
      windowMs,
      measuredMs: Math.round(now() - this.#began),
    });
  }

  #settle(): void {
    const { period } = this;
    for (const [owner, note] of this.#notes) {
      const { method, path } = describeOwner(owner);
      const route = routeName(String(method).slice(0, 20), path);
      if (note.routeMs > 0) period.routes.add([route], note.routeMs);
      note.routeMs = 0;
      // Only its end shows whether a request was honest.
      if (owner.kind === 'request' && owner.endedAt === 0) continue;
      this.#notes.delete(owner);
      if (this.faulted.has(owner)) continue;
      const ms = Math.round(note.totalMs);
      if (owner.kind === 'request' && ms > (period.longest?.ms ?? 0)) period.longest = { route, ms };
      const client = this.nameClient(owner, note.address);
      if (client !== undefined) period.notePeak(client, this.#clients.charge(client, note.clientMs, now()));
    }
    if (this.#notes.size > 0) this.#settleSoon();
  }
}

/** Measuring begins once the program serves, so a job pays nothing. */
export function loopTimePublisher(offenders: OffendersConfig | undefined): Publisher {
  let log: LoopTimeLog | undefined;
  onceServing(() => {
    // The watchdog does the sampling, and a log is no reason to start one.
    if (!runningLimits()) return;
    const started = (log = new LoopTimeLog(offenders?.window ?? DEFAULT_WINDOW_MS, clientNamer(offenders)));
    measureLoopTime((owner, ms, totalMs) => started.note(owner, ms, totalMs));
    addRequestGate((owner) => {
      if (owner.kind === 'request') started.period.requests++;
      return false;
    });
    subscribeSafely(({ type }, owner) => {
      if (owner && (type === 'timeout' || type === 'memory')) started.faulted.add(owner);
    });
  });
  return (leastMs) => log?.publish(leastMs);
}

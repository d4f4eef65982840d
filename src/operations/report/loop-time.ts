// Gathers the `loop-time` events, and suggests the limits on a request's and a client's time.
import { type Advice, HEADROOM, formatCount, formatDuration, withHeadroom } from './budget-advice.js';
import { type Fields, amountOf, isFields, itemsOf, textOf } from './fields.js';
import { Tally } from './tally.js';

const LEAST_REQUESTS = 1000;
/** A sum is made of samples up to 25 ms apart, so a smaller limit could be met by chance. */
const REQUEST_FLOOR_MS = 200;
const CLIENT_FLOOR_MS = 2000;
const MAX_CLIENTS = 2000;

const noAdvice = (reason: string): Advice => ({ budgetMs: undefined, reasons: [reason] });
const rule = (floorMs: number): string =>
  `The suggestion is ${HEADROOM} times that, rounded up, and at least ${formatDuration(floorMs)}.`;

export class LoopTime {
  /** Counts milliseconds. */
  readonly routes = new Tally();
  events = 0;
  /** The longest window that a client's time was summed over. */
  windowMs = 0;
  #requests = 0;
  #measuredMs = 0;
  #longest = { route: '', ms: 0 };
  #peaks = new Map<string, number>();
  readonly #banned = new Set<string>();

  add(event: Fields): void {
    this.events++;
    this.#requests += amountOf(event.requests);
    this.windowMs = Math.max(this.windowMs, amountOf(event.windowMs));
    this.#measuredMs = Math.max(this.#measuredMs, amountOf(event.measuredMs));
    let unlistedMs = amountOf(event.sumMs);
    for (const { route, ms } of itemsOf(event.routes).filter(isFields)) {
      this.routes.add([textOf(route)], amountOf(ms));
      unlistedMs -= amountOf(ms);
    }
    this.routes.total += Math.max(0, unlistedMs);
    const { route, ms } = isFields(event.longest) ? event.longest : ({} as Fields);
    if (amountOf(ms) > this.#longest.ms) this.#longest = { route: textOf(route), ms: amountOf(ms) };
    for (const peak of itemsOf(event.clients).filter(isFields)) this.#notePeak(textOf(peak.client), amountOf(peak.ms));
  }

  /** A banned client is no guide, or an attack would argue for a larger allowance. */
  noteBan(client: string): void {
    if (this.#banned.size < 50 * MAX_CLIENTS) this.#banned.add(client);
  }

  adviseRequest(): Advice {
    if (this.#requests < LEAST_REQUESTS) return this.#tooFew('timeouts.request');
    const { route, ms } = this.#longest;
    const longest = `Of ${formatCount(this.#requests)} requests, the longest with no timeout or memory error`;
    const fact =
      ms > 0
        ? `${longest} took ${formatDuration(ms)} on the event loop (${route}).`
        : `${longest} was too short to measure.`;
    return { budgetMs: withHeadroom(ms, REQUEST_FLOOR_MS), reasons: [`${fact} ${rule(REQUEST_FLOOR_MS)}`] };
  }

  adviseClient(): Advice {
    if (this.#requests < LEAST_REQUESTS) return this.#tooFew('offenders.loopTime');
    const window = formatDuration(this.windowMs);
    if (this.#measuredMs < this.windowMs) {
      return noAdvice(
        `A suggestion for offenders.loopTime needs a process that has served for a whole window of ${window}.`,
      );
    }
    const [busiest] = this.#honestPeaks();
    if (!busiest)
      return noAdvice('A suggestion for offenders.loopTime needs a client that is known and was not banned.');
    const [client, ms] = busiest;
    const fact = `The busiest client that was not banned, ${client}, took ${formatDuration(ms)} within ${window}.`;
    const budgetMs = withHeadroom(ms, CLIENT_FLOOR_MS);
    if (budgetMs < this.windowMs) return { budgetMs, reasons: [`${fact} ${rule(CLIENT_FLOOR_MS)}`] };
    return noAdvice(
      `${fact} That leaves no room for offenders.loopTime. If it is your proxy, list it in offenders.trustedProxies.`,
    );
  }

  #tooFew(setting: string): Advice {
    const need = `${formatCount(LEAST_REQUESTS)} requests, and the log has ${formatCount(this.#requests)}`;
    return noAdvice(`A suggestion for ${setting} needs ${need}.`);
  }

  #honestPeaks(): [client: string, ms: number][] {
    return [...this.#peaks].filter(([client]) => !this.#banned.has(client)).sort((a, b) => b[1] - a[1]);
  }

  #notePeak(client: string, ms: number): void {
    this.#peaks.set(client, Math.max(ms, this.#peaks.get(client) ?? 0));
    if (this.#peaks.size >= 2 * MAX_CLIENTS) this.#peaks = new Map(this.#honestPeaks().slice(0, MAX_CLIENTS));
  }
}

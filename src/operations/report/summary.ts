// Reads event logs into the tallies that `stanchion report` shows. A log may be far larger than memory, so it is read a
// line at a time, and each table keeps only its most frequent rows.
import { formatSize } from '../../config/size.js';
import { culpritOf } from '../../identity/culprit.js';
import { isCutShort } from '../hot-spots/cut-short.js';
import { routeName } from '../route-name.js';
import { type Advice, DurationHistogram } from './budget-advice.js';
import { Deaths } from './deaths.js';
import { Denials } from './denials.js';
import { type Fields, amountOf, isFields, itemsOf, textOf } from './fields.js';
import { GrantMap } from './grants.js';
import { HotSpots } from './hot-spots.js';
import { readLines } from './lines.js';
import { LoopTime } from './loop-time.js';
import { Tally } from './tally.js';
import { Timeline } from './timeline.js';

const EVENT_START = '{"v":1,';
const MAX_LISTED_SKIPS = 5;
export const NOT_RECORDED = '(not recorded)';

function routeOf(request: unknown, counted: boolean): string {
  if (!isFields(request)) return counted ? NOT_RECORDED : '(no request)';
  return routeName(textOf(request.method), textOf(request.path));
}

const lineOf = (event: Fields): string => textOf(event.location ?? culpritOf(event.stack)) || NOT_RECORDED;

function parseEvent(line: string): Fields | undefined {
  if (!line.endsWith('}')) return undefined;
  try {
    const event: unknown = JSON.parse(line);
    return isFields(event) && event.v === 1 && typeof event.type === 'string' ? event : undefined;
  } catch {
    return undefined;
  }
}

/** Everything that the report says, gathered in one pass and in bounded memory. */
export class Summary {
  /** The names of the logs that were read. */
  readonly logs: string[] = [];
  events = 0;
  skipped = 0;
  /** Whether any skipped line began as an event does. */
  sawTornEvent = false;
  /** `file:line` of the first few lines that were skipped. */
  readonly skippedAt: string[] = [];
  /** Events that the log counted without writing them. They are in every total. */
  suppressed = 0;
  refused = 0;
  notEnforced = 0;
  /** A rule of a policy may only audit in any mode, so its events are no sign of this. */
  sawAuditMode = false;
  callbackTimeouts = 0;
  smallestBudgetMs = Infinity;
  readonly timeline = new Timeline();
  readonly routes = new Tally();
  readonly lines = new Tally();
  readonly crashRoutes = new Tally();
  readonly crashLines = new Tally();
  readonly memoryRoutes = new Tally();
  readonly memoryLines = new Tally();
  readonly leaks = new Tally();
  readonly unanswered = new Tally();
  readonly deaths = new Deaths();
  readonly denials = new Denials();
  readonly bans = new Tally();
  readonly warnings = new Tally();
  readonly others = new Tally();
  readonly grants = new GrantMap();
  readonly durations = new DurationHistogram();
  readonly loopTime = new LoopTime();
  readonly hotSpots = new HotSpots();

  async read(file: string): Promise<void> {
    this.logs.push(file);
    let number = 0;
    await readLines(file, (untrimmed) => {
      number++;
      const line = untrimmed?.trim();
      if (line === '') return;
      const event = line && parseEvent(line);
      if (event) return this.add(event);
      if (this.skipped++ < MAX_LISTED_SKIPS) this.skippedAt.push(`${file}:${number}`);
      this.sawTornEvent ||= line?.startsWith(EVENT_START) === true;
      // Another process may have appended a whole event to a torn line.
      const glued = line && parseEvent(line.slice(Math.max(0, line.lastIndexOf(EVENT_START))));
      if (glued) this.add(glued);
    });
  }

  add(event: Fields): void {
    const time = /^\d{4}-\d\d-\d\dT/.test(textOf(event.time)) ? Date.parse(event.time as string) : Number.NaN;
    if (!Number.isNaN(time)) this.timeline.add(time, 0);
    if (event.type !== 'suppressed') return this.#count(event, time, 1, false);
    for (const group of itemsOf(event.groups).filter(isFields)) {
      this.suppressed += amountOf(group.count);
      this.#count(group, time, amountOf(group.count), true);
    }
  }

  adviseBudget(): Advice {
    return this.durations.advise(this.callbackTimeouts, this.smallestBudgetMs);
  }

  #count(event: Fields, time: number, count: number, counted: boolean): void {
    this.events += count;
    const detail = (field: string): string => textOf(event[field]) || (counted ? NOT_RECORDED : '');
    if (event.enforced === false && event.repeat !== true) this.notEnforced += count;
    this.sawAuditMode ||= event.enforced === false && event.audit !== true && !counted;
    if (isCutShort(event) && event.repeat !== true) this.#countCut(event, count);
    switch (event.type) {
      case 'timeout':
        if (event.repeat === true) return this.others.add(['timeout, thrown again into the same callback'], count);
        return this.#countTimeout(event, time, count, counted);
      case 'crash':
        this.crashRoutes.add(
          [routeOf(event.request, counted), event.enforced === false ? 'not contained' : 'contained'],
          count,
        );
        // The message often holds a client's input, and would give each crash a row of its own.
        return this.crashLines.add([lineOf(event), textOf(event.package), detail('name')], count);
      case 'memory':
        if (event.repeat === true) return this.others.add(['memory, thrown again into the same request'], count);
        return this.#countMemory(event, time, count, counted);
      case 'unanswered':
        return this.unanswered.add([routeOf(event.request, counted)], count);
      case 'exit':
        return this.deaths.add(event, time, count, NOT_RECORDED);
      case 'denial':
        return this.denials.add(event, count, counted ? NOT_RECORDED : '');
      case 'hot-spot':
        return this.hotSpots.add(event, count, NOT_RECORDED);
      case 'loop-time':
        return this.loopTime.add(event);
      case 'ban':
        this.loopTime.noteBan(textOf(event.client));
        return this.bans.add([detail('client')], count);
      case 'refused':
        this.refused += counted ? 0 : amountOf(event.count);
        return;
      case 'warning':
        return this.warnings.add([detail('code'), detail('message')], count);
      case 'permissions':
        return this.grants.declare(event, time);
      case 'grant-used':
        return this.grants.use(event);
      case 'durations':
        return this.durations.add(event);
      default:
        return this.others.add([textOf(event.type)], count);
    }
  }

  #countCut(event: Fields, count: number): void {
    if (event.kind === 'task') return this.hotSpots.noteCut(textOf(event.operation), count);
    this.hotSpots.noteCut(lineOf(event), count);
    this.durations.noteCut(amountOf(event.elapsedMs), count);
  }

  #countMemory(event: Fields, time: number, count: number, counted: boolean): void {
    const kind = textOf(event.kind);
    if (event.leak === true) {
      const limitBytes = amountOf(event.limitBytes);
      this.leaks.add([kind, limitBytes > 0 ? formatSize(limitBytes) : NOT_RECORDED], count);
      if (!counted) this.deaths.noteLeak(event, time);
      return;
    }
    this.memoryRoutes.add(
      [routeOf(event.request, counted), event.enforced === false ? 'not stopped' : 'stopped'],
      count,
    );
    this.memoryLines.add([lineOf(event), textOf(event.package), kind], count);
  }

  #countTimeout(event: Fields, time: number, count: number, counted: boolean): void {
    if (!Number.isNaN(time)) this.timeline.add(time, count);
    this.routes.add([routeOf(event.request, counted)], count);
    this.lines.add([lineOf(event), textOf(event.package), textOf(event.kind)], count);
    // Only a callback that ran for its whole budget is among the slowest in the durations.
    if (event.kind === 'task' || event.kind === 'request' || isCutShort(event)) return;
    this.callbackTimeouts += count;
    this.smallestBudgetMs = Math.min(this.smallestBudgetMs, amountOf(event.budgetMs) || Infinity);
  }
}

import { type Durations, callbackDurations } from '../../budgets/time/durations.js';
import { now } from '../schedule.js';
import { running } from '../state.js';
import { type Labels, type Series, eventCounts } from './counters.js';

export interface Metric {
  /** OpenTelemetry's name. Prometheus has `_` for each dot, and `_total` after a counter. */
  name: string;
  help: string;
  /** How a cluster's workers combine. Counters add up; the others are gauges. */
  combine: 'sum' | 'max' | 'min';
  read(): Series[];
}

const single = (value: number | undefined): Series[] => (value === undefined ? [] : [{ labels: {}, value }]);

const totalOf = (type: string): number => eventCounts(type).reduce((sum, { value }) => sum + value, 0);

/** The labels whose values are known beforehand. Each of those series exists from the start, with no package. */
const FORESEEN = new Map<string, Labels[]>([
  ['timeout', ['callback', 'task', 'request'].map((kind) => ({ kind, package: '' }))],
  ['crash', ['uncaughtException', 'unhandledRejection'].map((origin) => ({ origin }))],
]);

function countsAndZeros(type: string): Series[] {
  const counts = eventCounts(type);
  const counted = new Set(counts.map(({ labels }) => JSON.stringify(labels)));
  const unused = (FORESEEN.get(type) ?? (counts.length > 0 ? [] : [{}])).filter(
    (labels) => !counted.has(JSON.stringify(labels)),
  );
  return [...counts, ...unused.map((labels) => ({ labels, value: 0 }))];
}

const eventCounter = (name: string, type: string, help: string): Metric => ({
  name,
  help,
  combine: 'sum',
  read: () => countsAndZeros(type),
});

export const METRICS: readonly Metric[] = [
  eventCounter('stanchion.timeouts', 'timeout', 'Callbacks and tasks that ran over their budget.'),
  eventCounter('stanchion.crashes', 'crash', 'Uncaught errors that failed one request and not the process.'),
  eventCounter('stanchion.memory_errors', 'memory', 'Times that code was stopped for taking too much memory.'),
  eventCounter('stanchion.memory_leaks', 'leak', 'Times that memory ran short with no request to blame.'),
  eventCounter('stanchion.unanswered_requests', 'unanswered', 'Requests that were failed after a fault with no owner.'),
  eventCounter('stanchion.hot_spots', 'hot', 'Times that code or a task became a hot spot.'),
  eventCounter('stanchion.hot_spot_cuts', 'cut', 'Calls that were cut short or refused at a hot spot.'),
  {
    name: 'stanchion.active_hot_spots',
    help: 'Hot spots that have not yet cooled.',
    combine: 'max',
    read: () => single(totalOf('hot') - totalOf('cooled')),
  },
  eventCounter('stanchion.denials', 'denial', 'Operations that a package had no permission for.'),
  eventCounter('stanchion.contained', 'contained', 'Uncaught guard errors that did not end the process.'),
  eventCounter('stanchion.warnings', 'warning', 'Protections that are missing or weakened.'),
  eventCounter('stanchion.bans', 'ban', 'Bans that began here.'),
  {
    name: 'stanchion.refused_requests',
    help: 'Requests from banned clients that got 429.',
    combine: 'sum',
    read: () => single(running.offenders?.refusals.total ?? 0),
  },
  {
    name: 'stanchion.banned_clients',
    help: 'Clients that are banned now.',
    combine: 'max',
    read: () => single(running.offenders?.table.activeBans(now()).length),
  },
  {
    name: 'stanchion.store.up',
    help: '1 while bans are shared through the store.',
    combine: 'min',
    read: () => single(running.store?.up === undefined ? undefined : Number(running.store.up)),
  },
];

export const DURATIONS_HELP = 'How long callbacks held the event loop.';

/** Every metric at one moment, as JSON can carry it. */
export interface Snapshot {
  series: Record<string, Series[]>;
  /** `counts` has one entry more than `boundsMs`, for callbacks that took longer than the last bound. */
  durations: Durations;
}

export function takeSnapshot(): Snapshot {
  const { boundsMs, counts, sumMs } = callbackDurations();
  const finite = boundsMs.filter(Number.isFinite);
  const beyond = counts.slice(finite.length).reduce((sum, count) => sum + count, 0);
  return {
    series: Object.fromEntries(METRICS.map(({ name, read }) => [name, read()])),
    durations: { boundsMs: finite, counts: [...counts.slice(0, finite.length), beyond], sumMs },
  };
}

/** For each bound, in seconds, how many callbacks took no longer. */
export function cumulativeBuckets({ boundsMs, counts }: Durations): Series[] {
  let value = 0;
  return counts.map((count, at) => ({
    labels: { le: at < boundsMs.length ? String(Number((boundsMs[at]! / 1000).toPrecision(6))) : '+Inf' },
    value: (value += count),
  }));
}

const COMBINE = { sum: (a: number, b: number): number => a + b, max: Math.max, min: Math.min };

/** Combines two processes' metrics. The gauges of a process that `ended` no longer count. */
export function mergeSnapshots(base: Snapshot, other: Snapshot, ended = false): Snapshot {
  const series: Snapshot['series'] = {};
  for (const { name, combine } of METRICS) {
    const merged = new Map<string, Series>();
    const added = ended && combine !== 'sum' ? [] : (other.series[name] ?? []);
    for (const { labels, value } of [...(base.series[name] ?? []), ...added]) {
      const earlier = merged.get(JSON.stringify(labels));
      merged.set(JSON.stringify(labels), { labels, value: earlier ? COMBINE[combine](earlier.value, value) : value });
    }
    series[name] = [...merged.values()];
  }
  const [short, long] = [base.durations, other.durations].sort((a, b) => a.counts.length - b.counts.length);
  const counts = long!.counts.map((count, at) => count + (short!.counts[at] ?? 0));
  return { series, durations: { boundsMs: long!.boundsMs, counts, sumMs: short!.sumMs + long!.sumMs } };
}

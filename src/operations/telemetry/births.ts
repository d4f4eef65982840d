// Prometheus finds an increase only between two samples, so it would miss the events with which a series begins.
// Which packages will need a series cannot be known beforehand. So a new series is first shown at 0.
import { now } from '../schedule.js';
import type { Series } from './counters.js';
import { METRICS, type Snapshot } from './metrics.js';

/** For a scraper whose address changes, and so is never seen to come back. */
const LONGEST_HOLD_MS = 60_000;
const MOST_SCRAPERS = 16;
const COUNTERS = METRICS.filter(({ combine }) => combine === 'sum').map(({ name }) => name);

export class Births {
  /** The series that are shown at 0, with who has seen that. One that has its true value has no such record. */
  readonly #series = new Map<string, { since: number; scrapers: Set<string> } | undefined>();
  #wasScraped = false;

  /**
   * The snapshot as `scraper` is to see it. A new series stays at 0 until some scraper comes a second time, by when
   * the others of a redundant pair have seen it too. A first look by anything but Prometheus gets the true counts.
   */
  show(snapshot: Snapshot, scraper = '', isPrometheus = false): Snapshot {
    const holdsNew = this.#wasScraped || isPrometheus;
    this.#wasScraped = true;
    const shown = (name: string, one: Series): Series => {
      const key = `${name} ${JSON.stringify(one.labels)}`;
      if (!this.#series.has(key))
        this.#series.set(key, holdsNew && one.value > 0 ? { since: now(), scrapers: new Set() } : undefined);
      const birth = this.#series.get(key);
      if (!birth) return one;
      const { since, scrapers } = birth;
      if (scrapers.has(scraper) || scrapers.size >= MOST_SCRAPERS || now() - since > LONGEST_HOLD_MS) {
        this.#series.set(key, undefined);
        return one;
      }
      scrapers.add(scraper);
      return { labels: one.labels, value: 0 };
    };
    const held = COUNTERS.map((name) => [name, (snapshot.series[name] ?? []).map((one) => shown(name, one))]);
    return { ...snapshot, series: { ...snapshot.series, ...Object.fromEntries(held) } };
  }
}

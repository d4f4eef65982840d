// Compares variants of a program by CPU time. docs/benchmarks.md gives the method and its reasons.
// A variant is a function that starts a subject: { pid, work(units), stop(), leastUnits?, driverPid? }.
import { options, roundsOf } from './options.mjs';
import { cpuSeconds, familyCpuSeconds, onOneCore } from './processes.mjs';
import { summarize } from './statistics.mjs';

export const CONTROL = 'control';
const TURN_SECONDS = 0.01;
/** Seconds into the warm-up at which V8's memory reducer collects start-up garbage, in some variants and not others. */
const FIRST_COLLECTION = { from: 7, to: 9 };

/** The first variant, a second copy of it as the control, and those of the rest that --variants asks for. */
function lineUp(variants) {
  const [first, ...rest] = Object.entries(variants);
  const others = [[CONTROL, first[1]], ...rest];
  const asked = options.variants?.split(',') ?? [''];
  const chosen = others.filter(([name]) => asked.some((start) => name.startsWith(start)));
  if (chosen.length === 0) throw new Error(`--variants names none of: ${others.map(([name]) => name).join(', ')}`);
  return Object.fromEntries([first, ...chosen]);
}

/** Gives `use` fresh subjects, `usualRounds` times. Resolves to the variants' names and each round's result. */
export async function inRounds(variants, usualRounds, use) {
  const starters = lineUp(variants);
  const results = [];
  while (results.length < roundsOf(usualRounds)) {
    const starting = Object.values(starters).map((start) => start());
    try {
      results.push(await use(await Promise.all(starting)));
    } finally {
      await Promise.all((await Promise.allSettled(starting)).map(({ value }) => value?.stop()));
    }
  }
  return { names: Object.keys(starters), results };
}

/**
 * Gives every subject the same work until the first has used `seconds`. Resolves to the units that fill a turn.
 * `thenSeconds` is how long the first will be measured for.
 */
export async function warmUp(subjects, seconds, thenSeconds) {
  const { leastUnits = 1 } = subjects[0];
  const used = () => cpuSeconds(subjects[0].pid);
  const [started, end] = [performance.now(), used() + (options['warm-up'] ?? seconds)];
  function wouldMeetFirstCollection() {
    const elapsed = (performance.now() - started) / 1000;
    const measuring = 1.2 * subjects.length * (options.seconds ?? thenSeconds);
    return !options['warm-up'] && elapsed < FIRST_COLLECTION.to && elapsed + measuring > FIRST_COLLECTION.from;
  }
  let units = leastUnits;
  for (let before = used(); before < end || wouldMeetFirstCollection(); before = used()) {
    await Promise.all(subjects.map((subject) => subject.work(units)));
    const growth = Math.min(4, (4 * TURN_SECONDS) / Math.max(0, used() - before));
    units = Math.max(leastUnits, Math.round(units * Math.sqrt(growth)));
  }
  return Math.max(leastUnits, Math.round(units / 4));
}

/** CPU microseconds that each subject uses for a unit, while `drive` runs. It resolves to the units that each did. */
function costsOf(subjects, drive, unpinned) {
  const used = () => subjects.map(({ pid }) => familyCpuSeconds(pid));
  const [pids, drivers] = [subjects.map(({ pid }) => pid), subjects.flatMap(({ driverPid }) => driverPid ?? [])];
  async function measure() {
    const before = used();
    const units = await drive();
    return used().map((after, index) => ((after - before[index]) * 1e6) / units);
  }
  return unpinned || options.unpinned ? measure() : onOneCore(pids, drivers, measure);
}

const shuffled = (items) =>
  items
    .map((item) => [Math.random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

/** The subjects take turns of `units`, in random order, until the first has used `seconds`. */
export function costsInTurns(subjects, units, seconds, unpinned = false) {
  async function takeTurns() {
    const end = cpuSeconds(subjects[0].pid) + (options.seconds ?? seconds);
    let done = 0;
    for (; cpuSeconds(subjects[0].pid) < end; done += units) {
      for (const subject of shuffled(subjects)) await subject.work(units);
    }
    return done;
  }
  return costsOf(subjects, takeTurns, unpinned);
}

/** For work that cannot be cut into short turns: all do it at once, and the kernel shares the core out. */
export const costsAtOnce = (subjects, units) =>
  costsOf(subjects, async () => (await Promise.all(subjects.map((subject) => subject.work(units))), units));

/** Gives a row for each variant: CPU microseconds for a unit of work, and the ratio to the first variant. */
export async function compareCosts(variants, { rounds = 4, warmUpSeconds = 1, seconds = 1, unpinned } = {}) {
  const { names, results } = await inRounds(variants, rounds, async (subjects) =>
    costsInTurns(subjects, await warmUp(subjects, warmUpSeconds, seconds), seconds, unpinned),
  );
  return summarize(names, results);
}

/** Turns rows of costs into rows of units for each CPU second. */
export const asThroughput = (rows) =>
  rows.map(({ name, value, ratio, low, high, ratios }) => {
    const inverted = { ratio: 1 / ratio, low: 1 / high, high: 1 / low, ratios: ratios.map((each) => 1 / each) };
    return { name, value: 1e6 / value, ...inverted };
  });

/** CPU milliseconds until each server listens. A variant here takes `startServer` options, and all start at once. */
export async function compareStartUp(servers, rounds) {
  const timed = (start) => async () => {
    const server = await start({ pinned: true });
    return { ...server, cost: cpuSeconds(server.pid) * 1000 };
  };
  const variants = Object.fromEntries(Object.entries(servers).map(([name, start]) => [name, timed(start)]));
  const { names, results } = await inRounds(variants, rounds, (started) => started.map(({ cost }) => cost));
  return summarize(names, results);
}

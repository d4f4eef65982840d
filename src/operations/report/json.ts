// The report as data. docs/report.md describes its fields, which later releases only add to.
import { printable } from '../../kernel/printable.js';
import type { Advice } from './budget-advice.js';
import { readDenial } from './denials.js';
import { nextSteps } from './next-steps.js';
import type { Summary } from './summary.js';
import type { Tally } from './tally.js';

const isoTime = (time: number | undefined): string | null =>
  Number.isFinite(time) ? new Date(time!).toISOString() : null;
const suggestion = ({ budgetMs, reasons }: Advice): object => ({ ms: budgetMs ?? null, reasons });

/** Gives a row's cells the space-separated `names`. */
const named =
  (names: string) =>
  (cells: string[]): object =>
    Object.fromEntries(names.split(' ').map((name, at) => [name, cells[at]]));

function table(tally: Tally, fieldsOf: (cells: string[]) => object, unit = 'count'): object {
  const rows = tally.top(Infinity).map(({ cells, count }) => ({ [unit]: count, ...fieldsOf(cells) }));
  return { total: tally.total, approximate: tally.approximate, rows };
}

export function renderJson(summary: Summary): string {
  const { timeline, durations, deaths, hotSpots, loopTime } = summary;
  const advice = summary.adviseBudget();
  const grants = summary.grants.list();
  const death = (cells: string[]): object => {
    const latest = deaths.latest(cells);
    return {
      ...named('cause location')(cells),
      latest: isoTime(latest?.time),
      followsLeak: latest?.followsLeak ?? false,
    };
  };
  const hotSpot = (cells: string[]): object => ({
    ...named('place package kind')(cells),
    cuts: hotSpots.cutsAt(cells[0]!),
  });
  const steps = summary.routes.total > 0 && timeline.first <= timeline.last ? timeline.steps() : [];
  const report = {
    v: 1,
    nextSteps: nextSteps(summary, advice, grants),
    from: isoTime(timeline.first),
    to: isoTime(timeline.last),
    events: summary.events,
    suppressed: summary.suppressed,
    notEnforced: summary.notEnforced,
    skippedLines: summary.skipped,
    refusedRequests: summary.refused,
    deaths: table(deaths.causes, death),
    hotSpots: table(hotSpots.heated, hotSpot),
    crashesByRoute: table(summary.crashRoutes, named('route outcome')),
    crashesByLine: table(summary.crashLines, named('location package error')),
    memoryErrorsByRoute: table(summary.memoryRoutes, named('route outcome')),
    memoryErrorsByLine: table(summary.memoryLines, named('location package kind')),
    leaks: table(summary.leaks, named('kind size')),
    unanswered: table(summary.unanswered, named('route')),
    timeoutsByRoute: table(summary.routes, named('route')),
    timeoutsByLine: table(summary.lines, named('location package kind')),
    timeoutsOverTime: steps.map(({ start, count }) => ({ from: isoTime(start), count })),
    denials: table(summary.denials.rows, readDenial),
    grants: grants ?? null,
    loopTimeByRoute: table(loopTime.routes, named('route'), 'ms'),
    durations: durations.buckets(),
    suggestions: {
      'timeouts.callback': suggestion(advice),
      'timeouts.request': suggestion(loopTime.adviseRequest()),
      'offenders.loopTime': suggestion(loopTime.adviseClient()),
    },
    bans: table(summary.bans, named('client')),
    warnings: table(summary.warnings, named('code message')),
    otherEvents: table(summary.others, named('type')),
  };
  // JSON leaves alone some characters that a terminal acts on. Their escapes mean the same to a parser.
  return JSON.stringify(report, undefined, 2).split('\n').map(printable).join('\n');
}

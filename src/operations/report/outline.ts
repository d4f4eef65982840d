// What the report says, apart from how the terminal and the page show it.
import { type Advice, formatCount, formatDuration, settingFor } from './budget-advice.js';
import type { Deaths } from './deaths.js';
import { readDenial } from './denials.js';
import type { Grant } from './grants.js';
import { type Step, nextSteps } from './next-steps.js';
import type { Summary } from './summary.js';
import type { Row, Tally } from './tally.js';

export interface Table {
  title: string;
  /** The heading of the numbers, where they are no counts. */
  unit?: string;
  columns: string[];
  /** A row's `detail` is shown on a line of its own below it. */
  rows: (Row & { detail?: string })[];
  /** What the rows leave out. */
  note: string | undefined;
}

export interface Chart {
  title: string;
  bars: { label: string; count: number }[];
}

export interface Suggestion {
  title: string;
  /** The line for stanchion.json. */
  setting: string | undefined;
  reasons: string[];
}

export const NOTHING_TO_DO = 'Nothing in this log needs action.';

export interface Outline {
  period: string;
  nextSteps: Step[];
  totals: [name: string, value: string][];
  notes: string[];
  /** Deaths, hot spots, crashes and memory. A table with no rows is left out. */
  faultTables: Table[];
  timeouts: Chart | undefined;
  timeoutTables: Table[];
  denials: Table;
  grants: Grant[] | undefined;
  grantsNote: string;
  durations: Chart | undefined;
  /** Absent if the log has no `loop-time` event. */
  loopTime: Table | undefined;
  suggestions: Suggestion[];
  otherTables: Table[];
}

const formatTime = (time: number): string => new Date(time).toISOString().replace('T', ' ').replace(/\..*/, '');

export function skippedNote({ skipped, skippedAt }: Summary): string {
  const places = `${skippedAt.join(', ')}${skipped > skippedAt.length ? ', …' : ''}`;
  return `Skipped ${formatCount(skipped)} torn or unreadable line${skipped === 1 ? '' : 's'}: ${places}`;
}

function grantsNote(grants: Grant[] | undefined): string {
  if (!grants) return 'The log lists no grants: permissions were off, or the start-up is in an earlier file.';
  const unused = grants.filter(({ used }) => !used).length;
  if (unused === 0) return `${formatCount(grants.length)} grants, none unused.`;
  const caution = 'Before removing one, check that the log covers rare work too.';
  return `${formatCount(unused)} of ${formatCount(grants.length)} grants went unused. ${caution}`;
}

function withLatestDeaths(table: Table, deaths: Deaths): Table {
  const rows = table.rows.map(({ cells, count }) => {
    const death = deaths.latest(cells);
    const latest = death ? `${formatTime(death.time)}${death.followsLeak ? ', after a leak' : ''}` : '';
    return { cells: [latest, ...cells], count };
  });
  return { ...table, columns: ['Latest', ...table.columns], rows };
}

function withRemedies(table: Table): Table {
  const rows = table.rows.map(({ cells, count }) => {
    const { package: name, permission, resource, remedy } = readDenial(cells);
    return { cells: [name, permission, resource], count, detail: remedy };
  });
  return { ...table, rows };
}

function openLeakNote(deaths: Deaths): string | false {
  const leak = deaths.latestOpenLeak();
  if (!leak) return false;
  const fact = `${leak.pid ? `Process ${leak.pid}` : 'A process'} reported a leak at ${formatTime(leak.time)} and logged no end.`;
  return `${fact} If it is gone, the system probably killed it for its memory: SIGKILL cannot be logged.`;
}

function suggestion(title: string, section: string, key: string, { budgetMs, reasons }: Advice): Suggestion {
  const setting = budgetMs === undefined ? undefined : settingFor(section, key, budgetMs);
  return { title, setting, reasons };
}

function loopTimeSuggestions({ loopTime }: Summary): Suggestion[] {
  if (loopTime.events === 0) return [];
  return [
    suggestion('Suggested budget for a request', 'timeouts', 'request', loopTime.adviseRequest()),
    suggestion('Suggested allowance for a client', 'offenders', 'loopTime', loopTime.adviseClient()),
  ];
}

export function outline(summary: Summary, rowLimit: number): Outline {
  const table = (title: string, columns: string[], tally: Tally): Table => {
    const rows = tally.top(rowLimit);
    const rest = tally.total - rows.reduce((sum, { count }) => sum + count, 0);
    const caveat = tally.approximate ? ' There were too many rows to keep, so each count is a lower bound.' : '';
    return { title, columns, rows, note: rest > 0 ? `${formatCount(rest)} more in other rows.${caveat}` : undefined };
  };
  const { timeline, durations, routes, suppressed, notEnforced } = summary;
  const dated = timeline.first <= timeline.last;
  const advice = summary.adviseBudget();
  const suggested = advice.budgetMs && formatDuration(advice.budgetMs);
  if (suggested && durations.currentMs) advice.reasons.push(`The budget was ${formatDuration(durations.currentMs)}.`);
  const grants = summary.grants.list();
  const durationBars = durations
    .buckets()
    .map(({ boundMs, count }) => ({ label: boundMs === Infinity ? 'longer' : `≤ ${formatDuration(boundMs)}`, count }));
  const timeoutBars = timeline.steps().map(({ start, count }) => ({ label: formatTime(start), count }));
  const hotSpots = table('Hot spots', ['Place', 'Package', 'Kind', 'Calls', 'Code'], summary.hotSpots.heated);
  const loopTime = table('Milliseconds on the event loop by route', ['Route'], summary.loopTime.routes);
  const span = dated ? ` from ${formatTime(timeline.first)} to ${formatTime(timeline.last)} UTC` : '';

  return {
    period: `${formatCount(summary.events)} events${span}`,
    nextSteps: nextSteps(summary, advice, grants),
    totals: [
      ['Timeouts', formatCount(routes.total)],
      ['Crashes', formatCount(summary.crashRoutes.total)],
      ['Memory errors', formatCount(summary.memoryRoutes.total)],
      ['Process deaths', formatCount(summary.deaths.causes.total)],
      ['Denials', formatCount(summary.denials.rows.total)],
      ['Bans', formatCount(summary.bans.total)],
      ['Refused requests', formatCount(summary.refused)],
      ['Suggested budget', suggested || 'none'],
    ],
    notes: [
      summary.skipped > 0 && skippedNote(summary),
      suppressed > 0 && `${formatCount(suppressed)} events were logged only as counts. They are in the totals.`,
      notEnforced > 0 && `${formatCount(notEnforced)} events were reported and not enforced.`,
      openLeakNote(summary.deaths),
    ].filter((note) => note !== false),
    faultTables: [
      withLatestDeaths(table('Process deaths', ['Cause', 'Line'], summary.deaths.causes), summary.deaths),
      { ...hotSpots, rows: hotSpots.rows.map((row) => summary.hotSpots.detailed(row)) },
      table('Crashes by route', ['Route', 'Outcome'], summary.crashRoutes),
      table('Crashes by line of code', ['Line', 'Package', 'Error'], summary.crashLines),
      table('Memory errors by route', ['Route', 'Outcome'], summary.memoryRoutes),
      table('Memory errors by line of code', ['Line', 'Package', 'Limit'], summary.memoryLines),
      table('Memory leaks', ['Limit', 'Size'], summary.leaks),
      table('Unanswered requests', ['Route'], summary.unanswered),
    ].filter(({ rows }) => rows.length > 0),
    timeouts:
      routes.total > 0 && dated
        ? { title: `Timeouts over time, in steps of ${formatDuration(timeline.stepMs)}`, bars: timeoutBars }
        : undefined,
    timeoutTables: [
      table('Timeouts by route', ['Route'], routes),
      table('Timeouts by line of code', ['Line', 'Package', 'Kind'], summary.lines),
    ],
    denials: withRemedies(table('Denials', ['Package', 'Permission', 'Resource'], summary.denials.rows)),
    grants,
    grantsNote: grantsNote(grants),
    durations: durationBars.length > 0 ? { title: 'Callback durations', bars: durationBars } : undefined,
    loopTime: loopTime.rows.length > 0 ? { ...loopTime, unit: 'ms' } : undefined,
    suggestions: [suggestion('Suggested budget', 'timeouts', 'callback', advice), ...loopTimeSuggestions(summary)],
    otherTables: [
      table('Bans', ['Client'], summary.bans),
      table('Warnings', ['Code', 'Message'], summary.warnings),
      table('Other events', ['Type'], summary.others),
    ].filter(({ rows }) => rows.length > 0),
  };
}

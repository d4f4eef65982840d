// Turns a summary into the things to do about it, the most pressing first.
import { type Advice, formatCount, formatDuration, settingFor } from './budget-advice.js';
import type { Grant } from './grants.js';
import { NOT_RECORDED, type Summary } from './summary.js';
import type { Tally } from './tally.js';

export interface Step {
  /** Stays the same between releases, for programs that read `--json`. */
  id: string;
  text: string;
  /** A command to run, or a line for stanchion.json. */
  command?: string;
  setting?: string;
}

type Candidate = Step | false;

const several = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

/** The first cell of the largest row that has one, as a clause such as `, most often at app.js:3`. */
function mostOften(tally: Tally, preposition: string): string {
  const row = tally.top(Infinity).find(({ cells }) => cells[0] !== '' && cells[0] !== NOT_RECORDED);
  if (!row) return '';
  return `${row.count === tally.total ? '' : ', most often'} ${preposition} ${row.cells[0]}`;
}

/** A log's name as one word of a shell command, which no command takes for a flag. */
function asArgument(log: string): string {
  if (log === '-') return 'EVENTS.jsonl';
  const name = log.startsWith('-') ? `./${log}` : log;
  return /^[\w./@%+,:-]+$/.test(name) ? name : `'${name.replaceAll("'", `'\\''`)}'`;
}

function faultSteps({ deaths, leaks, crashLines, memoryLines, lines }: Summary): Candidate[] {
  const [cause, line] = deaths.causes.top(1)[0]?.cells ?? [];
  const death = `${deaths.causes.top(2).length > 1 ? 'most often' : 'the log says'} "${cause}"${line ? ` at ${line}` : ''}`;
  const ownBudget =
    'If the work is honest, give its route or package a budget of its own. If not, fix or update that code.';
  return [
    deaths.causes.total > 0 && {
      id: 'deaths',
      text: `Find the cause of ${several(deaths.causes.total, 'process death')}: ${death}.`,
    },
    leaks.total > 0 && {
      id: 'leaks',
      text: `Look for a leak: memory ran short ${several(leaks.total, 'time')} with no request to blame. Compare two heap snapshots, or raise --memory-limit if the app needs that much.`,
    },
    crashLines.total > 0 && {
      id: 'crashes',
      text: `Fix the cause of ${several(crashLines.total, 'crash', 'crashes')}${mostOften(crashLines, 'at')}.`,
    },
    memoryLines.total > 0 && {
      id: 'memory',
      text: `Limit the input behind ${several(memoryLines.total, 'memory error')}${mostOften(memoryLines, 'at')}.`,
    },
    lines.total > 0 && {
      id: 'timeouts',
      text: `Look at ${several(lines.total, 'timeout')}${mostOften(lines, 'at')}. ${ownBudget}`,
    },
  ];
}

function denialSteps({ denials: { grantable, deliberate } }: Summary, logs: string[]): Candidate[] {
  return [
    grantable > 0 && {
      id: 'learn',
      text: `Grant what the app needs of ${several(grantable, 'denial')}. A log holds what attackers tried too, so read the diff.`,
      command: ['stanchion learn --from-log', ...logs.map(asArgument)].join(' '),
    },
    deliberate > 0 && {
      id: 'denials',
      text: `Check ${several(deliberate, 'denial')} that learning will not grant, as for a deny entry, a flag or a policy. See Denials.`,
    },
  ];
}

function budgetStep({ durations }: Summary, { budgetMs }: Advice): Candidate {
  if (budgetMs === undefined || budgetMs === durations.currentMs) return false;
  const change = durations.currentMs
    ? `Change the budget from ${formatDuration(durations.currentMs)}`
    : 'Set the budget';
  return {
    id: 'budget',
    text: `${change} to ${formatDuration(budgetMs)}, if the log covers your slowest honest work.`,
    setting: settingFor('timeouts', 'callback', budgetMs),
  };
}

export function nextSteps(summary: Summary, advice: Advice, grants: Grant[] | undefined): Step[] {
  const { warnings, sawAuditMode, unanswered, events, logs } = summary;
  const unused = grants?.filter(({ used }) => !used).length ?? 0;
  const candidates: Candidate[] = [
    events === 0 && { id: 'collect', text: 'The log is empty. Run with --log under real traffic.' },
    ...denialSteps(summary, logs),
    ...faultSteps(summary),
    unanswered.total > 0 && {
      id: 'unanswered',
      text: `Look at ${several(unanswered.total, 'request')} that got no answer after a fault${mostOften(unanswered, 'on')}.`,
    },
    warnings.total > 0 && {
      id: 'warnings',
      text: `Read ${several(warnings.total, 'warning')}${mostOften(warnings, 'with the code')}. A protection may be missing or weakened.`,
    },
    budgetStep(summary, advice),
    unused > 0 && {
      id: 'unused-grants',
      text: `Review ${several(unused, 'grant')} that went unused. See Permissions.`,
    },
    sawAuditMode && {
      id: 'enforce',
      text: 'The app ran in audit mode, which only reports. Once an audit shows no harm to honest work, run it with --mode enforce.',
    },
  ];
  return candidates.filter((step) => step !== false);
}

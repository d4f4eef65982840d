// `stanchion learn --from-log`: grants what event logs say was denied, and prints the diff with marks for review.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { parseConfig } from '../config/file.js';
import { realPath } from '../host/paths.js';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { usageError } from '../kernel/user-error.js';
import { Summary as LogReader } from '../operations/report/summary.js';
import type { PolicySection } from '../permissions/judge/principals.js';
import { addToPolicy } from '../permissions/learn/edit-policy.js';
import type { Need } from '../permissions/learn/needs.js';
import { policyFileFor, readPolicyText, updatePolicyFile } from '../permissions/learn/policy-file.js';
import { LoggedDenials, loggedFolders } from '../permissions/learn/read-denials.js';
import { reasonToReview, requestBehind } from '../permissions/learn/review.js';
import { grantsAt, summarize } from '../permissions/learn/summarize.js';
import { type Change, describeEntry, diffPolicies } from '../permissions/policy-diff.js';
import { printChanges } from './diff.js';
import { say, sayNotices } from './notices.js';

const isApps = ({ holder }: Need): boolean => holder[0] === 'app';

async function readLogs(logs: string[], denials: LoggedDenials): Promise<void> {
  const reader = new LogReader();
  reader.add = (event) => void (reader.events++, denials.add(event));
  for (const log of logs) {
    const [events, skipped] = [reader.events, reader.skipped];
    reader.sawTornEvent = false;
    await reader.read(log);
    if (reader.events > events || reader.skipped === skipped || reader.sawTornEvent) continue;
    const problem = `${log} holds no events of version 1. Name a file that \`stanchion run --log FILE\` wrote.`;
    throw new StanchionError('ERR_STANCHION_LEARN', printable(problem));
  }
  if (reader.skipped > 0) say(`Skipped ${reader.skipped} line(s) that hold no event, such as ${reader.skippedAt[0]}.`);
}

/** Gives what to print after a gain: why to review it, and the request that led to it. */
function remarksFrom(needs: Need[], before: PolicySection): (change: Change) => string {
  const byLine = new Map<string, Need[]>();
  for (const need of needs) {
    const [holder, what] = [need.holder.at(-1)!, describeEntry(need.key, need.entry)];
    const [{ name, through = [] }] = need.observations;
    const heirs = [name, ...through].map((heir) => `${heir}: inherits ${what} from ${holder}`);
    for (const line of new Set([`${holder}: ${what}`, ...heirs])) byLine.set(line, [...(byLine.get(line) ?? []), need]);
  }
  return ({ isGain, holder, what }) => {
    const behind = isGain ? byLine.get(`${holder}: ${what}`) : undefined;
    if (!behind) return '';
    const request = requestBehind(behind);
    const reason = reasonToReview(behind[0]!, request, grantsAt(before, behind[0]!.holder));
    return (reason ? `  REVIEW: ${reason}` : '') + (request ? `  (during ${request})` : '');
  };
}

export async function learnFromLogs(args: string[]): Promise<number> {
  const options = { 'from-log': { type: 'boolean' }, config: { type: 'string' } } as const;
  const words = args.flatMap((word) => (word.startsWith('--from-log=') ? word.slice('--from-log='.length) : word));
  const stray = words.find((word) => /^-./.test(word) && !/^--(from-log$|config(=|$)|$)/.test(word));
  if (stray) throw usageError(`--from-log runs nothing, so it takes no flag but --config. Remove ${stray}.`);
  const { values, positionals: logs } = parseArgs({ args: words, options, allowPositionals: true });
  if (logs.length === 0) throw usageError('Name the log: stanchion learn --from-log EVENTS.jsonl');
  const file = policyFileFor(values.config);
  // A mistake in the policy should show before a long log is read.
  const { permissions } = parseConfig(readPolicyText(file), file);
  const folders = loggedFolders(realPath(path.dirname(file)));
  const denials = new LoggedDenials(folders);
  await readLogs(logs, denials);
  if (denials.count === 0 && !permissions) {
    const advice = 'Audit mode checks permissions only under a policy. Start one with `stanchion learn`, or with';
    say(`The log holds no denials. ${advice} "permissions": { "builtins": "locked" } in ${file}.`);
    return 0;
  }

  let changes: Change[] = [];
  let needs: Need[] = [];
  let notices: string[] = [];
  const isNew = !fs.existsSync(file);
  await updatePolicyFile(file, (text, config) => {
    const policy = config.permissions ?? {};
    const summary = summarize(denials.asRun(policy), policy, folders);
    ({ needs, notices } = summary);
    const edited = needs.length === 0 ? text : addToPolicy(text, summary.additions);
    // With no policy, everything was allowed, and each grant would show as a loss.
    const before = { ...config, permissions: { ...policy, app: policy.app ?? (needs.some(isApps) ? {} : undefined) } };
    if (edited !== text) changes = diffPolicies(before, parseConfig(edited, file));
    return edited;
  });
  if (isNew && needs.length === 0) fs.rmSync(file, { force: true });

  const remarkOn = remarksFrom(needs, permissions ?? {});
  printChanges(changes, remarkOn);
  sayNotices([...denials.noticesGiven(needs), ...notices]);
  if (!permissions?.app && needs.some(isApps))
    say('The app now has an entry, so it holds only what that lists. Audit again before you enforce.');
  const marked = changes.filter((change) => remarkOn(change).startsWith('  REVIEW')).length;
  if (changes.length > 0)
    say(
      `Updated ${file}, with ${marked} line(s) to review. A log holds what attackers tried too, so remove what the program does not need.`,
    );
  return 0;
}

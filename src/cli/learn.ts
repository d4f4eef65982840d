// `stanchion learn`: runs a program with nothing denied, and adds what it did to the policy.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { refuseUnsupportedNode } from '../host/support.js';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { usageError } from '../kernel/user-error.js';
import { realPath } from '../host/paths.js';
import { FLAGS_VARIABLE, LEARN_VARIABLE, withChildPreload } from '../permissions/inheritance.js';
import { addToPolicy } from '../permissions/learn/edit-policy.js';
import { conclude } from '../permissions/learn/findings.js';
import { readRun } from '../permissions/learn/read-run.js';
import { policyFileFor, readPolicyText, updatePolicyFile } from '../permissions/learn/policy-file.js';
import type { LearnRequest } from '../permissions/learn/recorder.js';
import { POWERS } from '../permissions/learn/review.js';
import { type Summary, summarize } from '../permissions/learn/summarize.js';
import { standardFolders } from '../permissions/places.js';
import { watchWhileLearning } from '../permissions/sandbox/learning.js';
import { STOP_SIGNALS, exitCodeFor, forwardSignals } from './child.js';
import { learnFromLogs } from './learn-from-log.js';
import { say, sayNotices } from './notices.js';
import { parseRunFlags } from './run-flags.js';

export const usage = `Usage: stanchion learn [flags] app.js [args]
       stanchion learn [flags] -- COMMAND [args]
       stanchion learn [--config FILE] --from-log EVENTS.jsonl...

Runs the program with nothing denied, and adds what each package did to stanchion.json
when the program exits or you stop it with Ctrl-C. Learn only from input that you trust.

  --config FILE    Default: the nearest stanchion.json, or a new one here
  --app            Learn the program's own code too, which restricts it. --sandbox needs this.
  --runner         Learn the test runner too, for a policy that the tests are to run under
  --from-log       Run nothing: grant what was denied in these event logs, and print the diff.
                   A log holds what attackers tried too, so read the lines marked REVIEW.

Node's own flags may come before app.js too.`;

const SWITCHES = ['--app', '--runner'];

function runToEnd([command, ...args]: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(command!, args, { stdio: 'inherit', env });
  const received = forwardSignals(child, STOP_SIGNALS);
  return new Promise((resolve, reject) => {
    child.on('error', (error: NodeJS.ErrnoException) =>
      reject(
        new StanchionError(
          'ERR_STANCHION_LEARN',
          printable(`Cannot start ${command} (${error.code}). Check its name.`),
        ),
      ),
    );
    // Being stopped is how learning from a server normally ends.
    child.on('exit', (code, signal) => resolve(code ?? (received.has(signal!) ? 0 : exitCodeFor(signal!))));
  });
}

function makeRecordFolder(): string {
  try {
    return fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-learn-'));
  } catch (error) {
    const problem = `Cannot make a folder in ${os.tmpdir()} (${(error as NodeJS.ErrnoException).code}).`;
    throw new StanchionError('ERR_STANCHION_LEARN', printable(`${problem} Set TMPDIR to one that you may write.`));
  }
}

function report(file: string, { additions, notices }: Summary): void {
  sayNotices(notices);
  if (additions.length === 0) return say(`Nothing new to add to ${file}.`);
  const grants = additions.filter(({ holder, key }) => key !== 'dependencies' && holder.length <= 2);
  for (const { holder, key } of grants) {
    if (key === 'loader') say(`REVIEW: ${holder.at(-1)} gets loader, so ${POWERS.loader}.`);
  }
  const holders = new Set(grants.map(({ holder }) => holder.at(-1)));
  const heirs = additions.filter(({ key, entry }) => key === 'dependencies' && entry).length;
  say(
    `Added to ${file}: ${grants.length} grant(s) for ${holders.size} package(s), and ${heirs} inheritor(s). Read it before you commit it.`,
  );
}

export async function main(args: string[]): Promise<number> {
  const fromLog = args.findIndex((word) => /^--from-log(=|$)/.test(word));
  // After the program's name, the word is the program's.
  const before = fromLog < 0 ? undefined : parseRunFlags(args.slice(0, fromLog), SWITCHES);
  if (before?.rest.length === 0 && !before.isCommand) return learnFromLogs(args);
  const { env, nodeFlags, rest, switches, isCommand } = parseRunFlags(args, [...SWITCHES, '--from-log']);
  if (rest.length === 0) throw usageError('Name the program to learn from: stanchion learn app.js');
  if (env[FLAGS_VARIABLE])
    throw usageError('learn denies nothing, so it takes no --allow or --deny flags. Remove them.');
  refuseUnsupportedNode();
  const file = policyFileFor(env.STANCHION_CONFIG);
  const isNew = !fs.existsSync(file);
  const isScript = !isCommand || /\.[cm]?[jt]s$/.test(rest[0]!);
  if (!isScript && nodeFlags.length > 0) say(`${nodeFlags[0]} does not reach a command. Give it to the Node inside.`);

  const request: LearnRequest = {
    folder: makeRecordFolder(),
    runner: switches.has('--runner'),
  };
  try {
    // A mistake in the file, or a folder that cannot be written, should show before the run and not after it.
    await updatePolicyFile(file, (text) => text);
    const command = isScript ? [process.execPath, ...nodeFlags, '--', ...rest] : rest;
    const code = await watchWhileLearning(command, { ...request, app: switches.has('--app') }, runToEnd, {
      ...process.env,
      ...env,
      STANCHION_CONFIG: file,
      STANCHION_MODE: 'audit',
      [LEARN_VARIABLE]: JSON.stringify(request),
      NODE_OPTIONS: withChildPreload(process.env.NODE_OPTIONS),
    });
    const run = readRun(request.folder);
    let summary!: Summary;
    await updatePolicyFile(file, (text, config) => {
      const policy = config.permissions ?? {};
      const { restrictsApp, locksBuiltins, notices } = conclude(run.findings, policy, switches.has('--app'));
      const observations = run.observations.filter(({ holder }) => restrictsApp || holder !== 'app');
      summary = summarize({ ...run, observations }, policy, standardFolders(path.dirname(file), realPath));
      summary.notices.unshift(...notices);
      // After a mistyped name, an empty policy would deny every package everything.
      if (code !== 0 && summary.additions.length === 0) return text;
      if (locksBuiltins) summary.notices.unshift('Built-in prototypes will be locked once the program is serving.');
      return addToPolicy(text, summary.additions, restrictsApp ? [['app']] : [], locksBuiltins);
    });
    report(file, summary);
    if (code !== 0) say(`The program ended with code ${code}, so the policy may lack what it did not get to.`);
    return code;
  } finally {
    if (isNew && !readPolicyText(file).includes('"permissions"')) fs.rmSync(file, { force: true });
    fs.rmSync(request.folder, { recursive: true, force: true });
  }
}

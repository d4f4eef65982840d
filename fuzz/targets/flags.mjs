// The flags of `run`, one word on each line, and durations.
import assert from 'node:assert/strict';
import { product, unlessRefused } from '../support.mjs';

const { parseRunFlags } = product('cli/run-flags');
const { durationAdvice, parseDuration } = product('config/duration');
const { OPTIONS, parseOption } = product('config/settings');
const { entryProblem } = product('config/sections/permissions');

export const seeds = [
  '--timeout\n250ms\n--task-timeout=off\n--mode=audit\n--watchdog\nprecise\napp.js\n--timeout',
  '--allow-read=a,,b,only:./c,~/d*\n--deny-net=[::1]:80,10.0.0.0/8,unix:./s\n--allow-env\n--sandbox\n--\napp.js',
  '--inspect\n-r\n./a.js\n--log=e.jsonl\n--config\nc.json\n--allow-run=./a,git\n--allow-sys=uid',
  '1.5 s',
  '2,5 minutes',
];
export const words = ['\n', '=', ',', '--', '-', 'ms', 's', 'h', 'd', '.', '..', '*', '/', '--allow-write=', '$TMPDIR'];

function checkDuration(text) {
  const ms = parseDuration(text);
  if (ms !== undefined) return assert.equal(parseDuration(`${ms}ms`), ms);
  const guess = /^Did you mean "(.*)"/.exec(durationAdvice(text, true))?.[1];
  if (guess) assert.notEqual(parseDuration(guess), undefined);
}

export function check(text) {
  // The system cannot pass a NUL in an argument.
  const args = text.replaceAll('\0', '').split('\n');
  args.forEach(checkDuration);
  const flags = unlessRefused(() => parseRunFlags(args, ['--sandbox']));
  if (!flags) return false;
  assert.deepEqual(flags.rest, args.slice(args.length - flags.rest.length), "the program's arguments are untouched");
  // What the launcher accepts, the preload reads again from the variables.
  for (const [name, { variable }] of Object.entries(OPTIONS)) {
    if (variable in flags.env) parseOption(name, flags.env[variable], variable);
  }
  const { deny = {}, ...allow } = JSON.parse(flags.env.STANCHION_PERMISSION_FLAGS ?? '{}');
  for (const { net } of [allow, deny]) {
    const hosts = Array.isArray(net) ? net.filter((entry) => !entry.startsWith('unix:')) : [];
    for (const entry of hosts) assert.equal(entryProblem('net', entry), undefined);
  }
  return true;
}

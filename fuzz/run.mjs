// node fuzz/run.mjs [TARGET...] [--seconds 10 | --runs N] [--seed N] [--replay FILE]
// Needs a finished build. docs/fuzzing.md lists the targets.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { installPackages } from '../scripts/build/packages.mjs';
import { readRecordedInput } from './engine/recorder.mjs';

/** What a child may take beyond its run, in wall time, before it counts as hung. */
const GRACE_SECONDS = 120;
const HEAP_MB = 512;

const text = { type: 'string' };
const options = { seconds: text, runs: text, seed: text, replay: text };
const { values, positionals } = parseArgs({ options, allowPositionals: true });

/** @param {string} problem @returns {never} */
function refuse(problem) {
  console.error(`stanchion fuzz: ${problem}`);
  process.exit(2);
}

/** @param {'seconds' | 'runs' | 'seed'} name @param {number} [fallback] */
function wholeNumber(name, fallback) {
  if (values[name] === undefined) return fallback;
  return /^\d+$/.test(values[name]) ? Number(values[name]) : refuse(`--${name} takes a whole number.`);
}

const known = fs.readdirSync(path.join(import.meta.dirname, 'targets')).map((file) => path.parse(file).name);
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) refuse(`there is no target named ${unknown}. Choose from: ${known.join(', ')}.`);
if (values.replay && positionals.length !== 1) refuse('--replay needs the name of one target.');

const seed = wholeNumber('seed', randomInt(2 ** 32));
const runs = wholeNumber('runs');
const seconds = wholeNumber('seconds', runs === undefined ? 10 : undefined);
installPackages(path.join(import.meta.dirname, 'packages'));

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-fuzz-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

const limits = [seconds !== undefined && `--seconds ${seconds}`, runs !== undefined && `--runs ${runs}`];
const again = ['node fuzz/run.mjs', ...positionals, `--seed ${seed}`, ...limits].filter(Boolean).join(' ');
if (!values.replay) console.log(`Seed ${seed}. To repeat this run, on Node ${process.version}: ${again}`);
for (const target of positionals.length > 0 ? positionals : known) {
  const job = { target, seed, runs, seconds, replay: values.replay, record: path.join(scratch, target) };
  const args = [`--max-old-space-size=${HEAP_MB}`, path.join(import.meta.dirname, 'engine/child.mjs')];
  const { status, signal, error } = spawnSync(process.execPath, [...args, JSON.stringify(job)], {
    stdio: 'inherit',
    // `seconds` is CPU time, of which a busy machine gives only a share.
    timeout: ((seconds ?? runs / 100) * 10 + GRACE_SECONDS) * 1000,
    killSignal: 'SIGKILL',
  });
  if (status === 0) continue;
  process.exitCode = 1;
  console.log(
    `FAILED ${target}: ${error ? 'it hung, or got too little CPU time' : signal ? `it died of ${signal}` : 'see above'}`,
  );
  const input = readRecordedInput(job.record);
  if (input === undefined) continue;
  const file = path.join(import.meta.dirname, 'findings', `${target}-${seed}.json`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify(input));
  console.log(`  input (${input.length} characters): ${JSON.stringify(input.slice(0, 500))}`);
  console.log(`  again: node fuzz/run.mjs ${target} --replay ${path.relative('.', file)}`);
}

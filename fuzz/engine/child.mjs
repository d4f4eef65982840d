// Fuzzes one target. run.mjs starts it with the job as JSON.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { packageRoot } from '../../test/support/project.mjs';
import { orNothing } from '../support.mjs';
import { Coverage } from './coverage.mjs';
import { mutate, seededRandom } from './mutate.mjs';
import { inputRecorder } from './recorder.mjs';

/**
 * @typedef {object} Target
 * @property {string[]} seeds
 * @property {string[]} words pieces of the format, for mutations to insert
 * @property {(random: import('./mutate.mjs').Random) => string} [generate] makes a fresh input
 * @property {(input: string) => boolean | Promise<boolean>} check throws on a fault; true if the input was valid
 */

const BATCH = 200;
const SLOW_SECONDS = 2;
const LONGEST_KEPT = 4000;
const SHRINK_SECONDS = 5;
const TICKS_PER_SECOND = 100;

const job = JSON.parse(process.argv[2]);
const coverage = new Coverage(pathToFileURL(path.join(fs.realpathSync(packageRoot), 'dist')).href);
/** @type {Target} */
const { seeds, words, generate, check } = await import(`../targets/${job.target}.mjs`);
const record = inputRecorder(job.record);

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** The CPU time of the shells and compilers that a target has run, on Linux. */
function childSeconds() {
  const stat = orNothing(() => fs.readFileSync('/proc/self/stat', 'latin1'));
  const [user = 0, system = 0] = stat?.split(') ').at(-1).split(' ').slice(13, 15).map(Number) ?? [];
  return (user + system) / TICKS_PER_SECOND;
}

/** @param {string} input @returns {Promise<{ valid?: boolean, fault?: Error }>} */
async function attempt(input) {
  record(input);
  const started = cpuSeconds();
  try {
    const valid = await check(input);
    const spent = cpuSeconds() - started;
    return spent > SLOW_SECONDS ? { fault: new Error(`One input took ${spent.toFixed(1)} s.`) } : { valid };
  } catch (fault) {
    return { fault };
  }
}

/** Cuts out what the fault does not need. @param {string} input @param {Error} fault */
async function shrink(input, fault) {
  const until = cpuSeconds() + SHRINK_SECONDS;
  for (let size = input.length >> 1; size > 0; size >>= 1) {
    for (let at = 0; at < input.length && cpuSeconds() < until;) {
      const shorter = input.slice(0, at) + input.slice(at + size);
      const outcome = await attempt(shorter);
      if (outcome.fault?.name === fault.name) [input, fault] = [shorter, outcome.fault];
      else at += size;
    }
  }
  return { input, fault };
}

/** Ends the process on a fault. @param {string} input */
async function run(input) {
  const { valid, fault } = await attempt(input);
  if (!fault) return valid;
  const smallest = await shrink(input, fault);
  record(smallest.input);
  console.error(String(smallest.fault.stack).slice(0, 1500));
  process.exit(1);
}

const corpus = job.replay ? [JSON.parse(fs.readFileSync(job.replay, 'utf8'))] : [...seeds];
const random = seededRandom(job.seed);
const next = () => {
  const fresh = generate && random.below(2) === 0 ? generate(random) : undefined;
  if (fresh !== undefined && random.below(2) === 0) return fresh;
  return mutate(fresh ?? random.pick(corpus), corpus, words, random);
};

let [runs, valid] = [0, 0];
for (const input of corpus) valid += Number(await run(input));
if (!job.replay && valid === 0) throw new Error('No seed is valid, so the oracle would never be asked.');
runs += corpus.length;
coverage.grew({ remember: true });

let inChildren = childSeconds();
const until = cpuSeconds() + inChildren + (job.seconds ?? Infinity);
const goesOn = () => !job.replay && runs < (job.runs ?? Infinity) && cpuSeconds() + inChildren < until;
for (; goesOn(); inChildren = childSeconds()) {
  const batch = [];
  for (; batch.length < BATCH && goesOn(); runs++) {
    batch.push(next());
    valid += Number(await run(batch.at(-1)));
  }
  // Reading the coverage costs more than most inputs do, so it is read for each only in a batch that found new code.
  if (!goesOn() || !coverage.grew({ remember: false })) continue;
  for (const input of batch) {
    if (!goesOn()) break;
    await run(input);
    if (coverage.grew({ remember: true }) && input.length <= LONGEST_KEPT) corpus.push(input);
  }
}
console.log(`ok ${job.target}: ${runs} inputs, ${valid} valid, ${corpus.length} in the corpus`);

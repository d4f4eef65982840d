// Runs test files two at a time from one queue, so that no core waits for the end of a Node line.
import { spawn } from 'node:child_process';
import path from 'node:path';
import readline from 'node:readline';
import { NOT_APPLICABLE, SKIP_MARK } from './skip-reporter.mjs';
import { root } from './tools.mjs';

/** @typedef {{ label: string, node: string, file: string }} Job */
/** @typedef {import('./skip-reporter.mjs').Skip} Skip */

/** Many tests have deadlines, and more at once would starve them on a machine with two cores. */
const AT_ONCE = 2;
const TOTALS = /^ℹ (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)\n/gm;
const REPORTERS = [
  ['--test-reporter=spec', '--test-reporter-destination=stdout'],
  [`--test-reporter=${import.meta.resolve('./skip-reporter.mjs')}`, '--test-reporter-destination=stderr'],
].flat();

/** @param {string} file */
export const runsOnce = (file) => file.endsWith('.once.test.mjs');

/**
 * @param {Job} job @param {NodeJS.ProcessEnv} variables
 * @returns {Promise<{ passed: boolean, output: string, skips: Skip[] }>}
 */
function runFile({ node, file }, variables) {
  /** @type {NodeJS.ProcessEnv} */
  const env = { ...process.env, ...variables, PATH: `${path.dirname(node)}${path.delimiter}${process.env.PATH}` };
  // With this set, every Node parses all its certificates as it starts. Only `.once` files download anything.
  if (!runsOnce(file)) delete env.NODE_EXTRA_CA_CERTS;
  const child = spawn(node, ['--test', ...REPORTERS, file], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  /** @type {Skip[]} */
  const skips = [];
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  readline.createInterface(child.stderr).on('line', (line) => {
    if (line.startsWith(SKIP_MARK)) skips.push(JSON.parse(line.slice(SKIP_MARK.length)));
    else output += `${line}\n`;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ passed: code === 0, output, skips }));
  });
}

/** @param {Map<string, string[]>} skipped the names of tests, by the reason for which they were skipped */
function listSkipped(skipped) {
  if (skipped.size === 0) return console.log('No test was skipped.\n');
  console.log('These tests were skipped:\n');
  for (const [reason, names] of skipped) console.log(`${[reason, ...names.sort()].join('\n  ')}\n`);
}

/**
 * Prints each file's report as it ends, and then the failures, the skipped tests and the totals. Resolves to whether
 * all passed. With STANCHION_TEST_NO_SKIPS set, as in CI, a skipped test is a failure unless it does not apply.
 * @param {Job[]} jobs @param {NodeJS.ProcessEnv} [variables]
 */
export async function runTests(jobs, variables = {}) {
  /** @type {Map<string, Record<string, number>>} */
  const totals = new Map();
  /** @type {string[]} */
  const failures = [];
  /** @type {Map<string, string[]>} */
  const skipped = new Map();
  const queue = jobs.values();

  async function work() {
    for (const job of queue) {
      const began = performance.now();
      const { passed, output, skips } = await runFile(job, variables);
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      const place = `${job.label}: ${path.relative(root, job.file)}`;
      const heading = `=== ${place} (${seconds} s)`;
      const report = output.replace(TOTALS, '');
      console.log(`${heading}\n${report}`);
      if (!passed) failures.push(`${heading}\n${report.slice(Math.max(report.lastIndexOf('✖ failing tests:'), 0))}`);
      for (const { name, reason } of skips) skipped.set(reason, [...(skipped.get(reason) ?? []), `${place}: ${name}`]);

      const counts = totals.get(job.label) ?? {};
      totals.set(job.label, counts);
      for (const [, name = '', count] of output.matchAll(TOTALS)) counts[name] = (counts[name] ?? 0) + Number(count);
      counts.skips = (counts.skips ?? 0) + skips.length;
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  if (failures.length > 0) console.log(`These files failed:\n\n${failures.join('\n')}`);
  listSkipped(skipped);
  const isRefused =
    Boolean(process.env.STANCHION_TEST_NO_SKIPS) && [...skipped.keys()].some((why) => !why.startsWith(NOT_APPLICABLE));
  if (isRefused) console.log('This run fails: with STANCHION_TEST_NO_SKIPS set, every test that applies must run.\n');
  for (const [label, { pass = 0, fail = 0, cancelled = 0, skips = 0 }] of totals) {
    console.log(`${label}: ${pass} passed, ${fail + cancelled} failed, ${skips} skipped`);
  }
  return failures.length === 0 && !isRefused;
}

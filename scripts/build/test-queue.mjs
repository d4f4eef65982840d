// Runs test files two at a time from one queue, so that no core waits for the end of a Node line.
import { spawn } from 'node:child_process';
import path from 'node:path';
import { root } from './tools.mjs';

/** @typedef {{ label: string, node: string, file: string }} Job */

/** Many tests have deadlines, and more at once would starve them on a machine with two cores. */
const AT_ONCE = 2;
const TOTALS = /^ℹ (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)\n/gm;

/** @param {string} file */
export const runsOnce = (file) => file.endsWith('.once.test.mjs');

/** @param {Job} job @param {NodeJS.ProcessEnv} variables @returns {Promise<{ passed: boolean, output: string }>} */
function runFile({ node, file }, variables) {
  /** @type {NodeJS.ProcessEnv} */
  const env = { ...process.env, ...variables, PATH: `${path.dirname(node)}${path.delimiter}${process.env.PATH}` };
  // With this set, every Node parses all its certificates as it starts. Only `.once` files download anything.
  if (!runsOnce(file)) delete env.NODE_EXTRA_CA_CERTS;
  const child = spawn(node, ['--test', '--test-reporter=spec', file], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ passed: code === 0, output }));
  });
}

/**
 * Prints each file's report as it ends, and then the failures and the totals. Resolves to whether all passed.
 * @param {Job[]} jobs @param {NodeJS.ProcessEnv} [variables]
 */
export async function runTests(jobs, variables = {}) {
  /** @type {Map<string, Record<string, number>>} */
  const totals = new Map();
  /** @type {string[]} */
  const failures = [];
  const queue = jobs.values();

  async function work() {
    for (const job of queue) {
      const began = performance.now();
      const { passed, output } = await runFile(job, variables);
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      const heading = `=== ${job.label}: ${path.relative(root, job.file)} (${seconds} s)`;
      const report = output.replace(TOTALS, '');
      console.log(`${heading}\n${report}`);
      if (!passed) failures.push(`${heading}\n${report.slice(Math.max(report.lastIndexOf('✖ failing tests:'), 0))}`);

      const counts = totals.get(job.label) ?? {};
      totals.set(job.label, counts);
      for (const [, name = '', count] of output.matchAll(TOTALS)) counts[name] = (counts[name] ?? 0) + Number(count);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  if (failures.length > 0) console.log(`These files failed:\n\n${failures.join('\n')}`);
  for (const [label, { pass = 0, fail = 0, cancelled = 0, skipped = 0 }] of totals) {
    console.log(`${label}: ${pass} passed, ${fail + cancelled} failed, ${skipped} skipped`);
  }
  return failures.length === 0;
}

import { parseArgs } from 'node:util';
import { selfTest as testCrypto } from '../crypto/self-test.js';
import { whyUnsupported } from '../host/support.js';
import type { Coverage } from '../kernel/coverage.js';
import { printable } from '../kernel/printable.js';
import { selfTest as testMemory } from '../budgets/memory/self-test.js';
import { selfTest as testPermissions } from '../permissions/self-test.js';
import { selfTest as testPolicies } from '../policies/self-test.js';
import { selfTest as testCrashes } from '../requests/self-test.js';
import { selfTest as testCallbacks } from '../budgets/time/self-test.js';
import { selfTest as testTasks } from '../budgets/time/tasks/self-test.js';

export const usage = `Usage: stanchion doctor [--json]

Tests each protection on this Node and system, and prints what is and is not covered.
Exits with 1 if one does not work, or if there is no binary for this Node.`;

const SECTIONS = {
  'Callback timeouts': testCallbacks,
  'Task timeouts': testTasks,
  Crashes: testCrashes,
  Memory: testMemory,
  Permissions: testPermissions,
  Policies: testPolicies,
  Crypto: testCrypto,
};

/** With no binary the preload refuses to start, so there is one failure to report and nothing to try under it. */
function sections(): Record<string, () => Promise<Coverage[]>> {
  const problem = whyUnsupported();
  if (!problem) return SECTIONS;
  const detail = problem.message;
  return {
    Binaries: async () => [{ status: 'failed', name: 'Timeouts and permissions', detail }],
    Policies: testPolicies,
    Crypto: testCrypto,
  };
}

const LABELS = { covered: 'ok', uncovered: 'not covered', failed: 'FAILED' };

export async function main(args: string[]): Promise<number> {
  const { values } = parseArgs({ args, options: { json: { type: 'boolean' } } });
  const print = values.json ? (): void => {} : console.log;
  const checks: (Coverage & { section: string })[] = [];
  print(`Node ${process.version} on ${process.platform} ${process.arch}`);
  for (const [section, selfTest] of Object.entries(sections())) {
    print(`\n${section}`);
    const results = await selfTest().catch((error: Error): Coverage[] => [
      { status: 'failed', name: section, detail: error.message },
    ]);
    for (const result of results) {
      checks.push({ section, ...result });
      print(`  ${LABELS[result.status].padEnd(13)}${result.name}${result.detail && `: ${printable(result.detail)}`}`);
    }
  }
  const failures = checks.filter(({ status }) => status === 'failed').length;
  print(failures === 0 ? '\nEvery protection that should work here does.' : `\n${failures} failed.`);
  if (values.json) console.log(JSON.stringify({ node: process.version, checks }, null, 2));
  return failures === 0 ? 0 : 1;
}

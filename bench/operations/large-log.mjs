import fs from 'node:fs';
import path from 'node:path';
import { timeout } from '../../test/operations/support/sample-log.mjs';
import { cli, node } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { reportResult } from '../support/report.mjs';

const FIGURE = { id: 'operations-report', title: 'stanchion report --html on a large log' };
const STACK = `TimeoutError${'\n    at handle (/srv/node_modules/router/lib/layer.js:152:17)'.repeat(10)}`;

/** Every event has a route and a line of its own, which is the worst case for memory. */
function writeLog(file, leastBytes) {
  const fd = fs.openSync(file, 'w');
  let events = 0;
  const next = () => timeout(events, `/page-${events}`, `/srv/app.js:${events++}`, { stack: STACK });
  for (let bytes = 0; bytes < leastBytes;) bytes += fs.writeSync(fd, Array.from({ length: 1000 }, next).join(''));
  fs.closeSync(fd);
  return events.toLocaleString('en-US');
}

export async function measureLargeLog() {
  const cwd = project({
    'usage.cjs': 'process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())));',
  });
  for (const megabytes of [128, 1024]) {
    const events = writeLog(path.join(cwd, 'events.jsonl'), megabytes * 2 ** 20);
    const args = ['-r', './usage.cjs', cli, 'report', 'events.jsonl', '--html', 'report.html'];
    const { stdout, stderr } = await node(args, { cwd, deadlineMs: 300_000 });
    if (!stdout.startsWith(`${events} events`)) throw new Error(`the report lost events:\n${stdout}${stderr}`);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr);
    const seconds = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    const result = `${seconds} CPU seconds, ${Math.round(maxRSS / 1024)} MB at its peak`;
    reportResult(FIGURE, `${megabytes} MB, ${events} events`, result);
  }
}

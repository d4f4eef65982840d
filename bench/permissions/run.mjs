// node bench/permissions/run.mjs [throughput] [startup] [scale] [--no-rivals] [--rounds N] [--warm-up SECONDS]
// Stanchion runs with its learned policy and its default timeouts.
import { parseArgs } from 'node:util';
import { compareServers } from '../support/http-load.mjs';
import { cpuSeconds, interleave, printTable } from '../support/measure.mjs';
import { projectOf } from './scale.mjs';
import { prepareSite } from './site.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'no-rivals': { type: 'boolean' },
    rounds: { type: 'string', default: '3' },
    'warm-up': { type: 'string', default: '12' },
  },
});
const wants = (part) => positionals.length === 0 || positionals.includes(part);
const rounds = Number(values.rounds);
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

if (wants('throughput') || wants('startup')) {
  const starters = await prepareSite({ rivals: !values['no-rivals'] });

  for (const [path, title] of [
    ['/json', 'JSON, target 0.95x'],
    ['/page.html', 'Static files, target 0.90x'],
  ]) {
    if (wants('throughput'))
      printTable(
        title,
        'requests per CPU second',
        await compareServers(starters, { path, rounds, warmUpSeconds: Number(values['warm-up']), seconds: 5 }),
      );
  }
  if (wants('startup')) {
    const untilListening = (start) => async () => {
      const server = await start();
      const seconds = cpuSeconds(server.child.pid);
      await server.stop();
      return seconds * 1000;
    };
    printTable(
      'Start-up, target at most 1.25x',
      'CPU ms',
      await interleave(mapValues(starters, untilListening), rounds * 4),
    );
  }
}

if (wants('scale')) {
  const projects = { '100 packages': projectOf(100), '2,000 packages': projectOf(2000) };
  for (const route of ['own', 'inherited']) {
    const variants = mapValues(projects, (measure) => async () => (await measure())[route]);
    printTable(`statSync under an ${route} grant, target flat`, 'CPU µs', await interleave(variants, rounds));
  }
}

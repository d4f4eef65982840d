// node bench/operations/run.mjs [attack] [overhead] [report]. Needs wrk and redis-server.
import { installPackages } from '../../scripts/build/packages.mjs';
import { packages } from '../../test/operations/support/server.mjs';
import { measureAttack } from './attack.mjs';
import { measureLargeLog } from './large-log.mjs';
import { measureOverhead } from './overhead.mjs';

const benchmarks = { attack: measureAttack, overhead: measureOverhead, report: measureLargeLog };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
if (chosen.some((name) => !Object.hasOwn(benchmarks, name))) {
  console.error(`Choose from: ${Object.keys(benchmarks).join(', ')}.`);
  process.exit(2);
}
installPackages(packages);
for (const name of chosen) await benchmarks[name]();

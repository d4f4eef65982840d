// Needs wrk and redis-server.
import { installPackages } from '../../scripts/build/packages.mjs';
import { packages } from '../../test/operations/support/server.mjs';
import { runParts } from '../support/report.mjs';
import { measureAttack } from './attack.mjs';
import { measureLargeLog } from './large-log.mjs';
import { measureOverhead } from './overhead.mjs';

installPackages(packages);
await runParts({ attack: measureAttack, overhead: measureOverhead, report: measureLargeLog });

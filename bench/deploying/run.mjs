// Checks the recipes of docs/deploying.md. It measures nothing. Parts: pm2-5, pm2-6, pm2-7, docker and systemd.
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { runParts } from '../support/report.mjs';
import { checkPm2 } from './pm2.mjs';
import { checkDocker, checkSystemd } from './start-commands.mjs';

const reporterFor = (part) => async (name, check) => {
  try {
    await check();
    console.log(`${part}, ${name}: ok`);
  } catch (error) {
    console.error(`${part}, ${name}: FAILED`, error);
    process.exitCode = 1;
  }
};

function pm2In(part, folder) {
  const packages = path.join(import.meta.dirname, folder);
  installPackages(packages);
  return checkPm2(packages, reporterFor(part));
}

await runParts({
  'pm2-5': () => pm2In('pm2 5', 'packages/pm2-5'),
  'pm2-6': () => pm2In('pm2 6', 'packages/pm2-6'),
  'pm2-7': () => pm2In('pm2 7', '../../test/deploying/packages'),
  docker: () => checkDocker(reporterFor('Docker')),
  systemd: () => checkSystemd(reporterFor('systemd')),
});

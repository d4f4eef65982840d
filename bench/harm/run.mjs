// npm run bench -- harm [SUBJECT or AIM ...] [--count 20000] [--seed 1] [--line 24]
import { nodeBinary } from '../../scripts/build/node-lines.mjs';
import { installPackages } from '../../scripts/build/packages.mjs';
import { startDatabases } from '../../test/harm/support/databases.mjs';
import { packages } from '../../test/harm/support/programs.mjs';
import { withCleanUp } from '../support/clean-up.mjs';
import { names, options } from '../support/options.mjs';
import { soak } from './soak.mjs';

const { count = 20_000, seed = 1, line } = options;
installPackages(packages);
await withCleanUp(async (scope) => {
  const env = await startDatabases(scope, { deadlineMs: 86_400_000 });
  for (const each of line?.split(',') ?? [undefined]) {
    const node = each ? nodeBinary(each) : process.execPath;
    const onFault = (fault) => console.log('FAULT', JSON.stringify(fault));
    const { rounds, thrown, leftToFinish, faults } = await soak({ count, seed, env, node, only: names, onFault });
    console.log(
      `Node ${each ?? process.version}, seed ${seed}: ${faults.length} faults in ${rounds} rounds. ` +
        `${thrown} timeouts were thrown, and ${leftToFinish} overruns were left to finish.`,
    );
    if (faults.length > 0) process.exitCode = 1;
  }
});

// perform.cjs GROUP [ATTACK]: makes a group's attacks, or one of them, and prints how each ended as a line of JSON.
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
// The control runs on plain Node, with no package to load.
const { STANCHION_PACKAGE } = process.env;
const runWithTimeout = STANCHION_PACKAGE ? require(STANCHION_PACKAGE).runWithTimeout : (work) => work();

const [group, only] = process.argv.slice(2);
const attacks = Object.entries(require(`./${group}.cjs`)).filter(([name]) => only === undefined || name === only);
const print = (line) => fs.writeSync(1, `${JSON.stringify(line)}\n`);
const describe = (error) => ({ ...error, name: error?.name, message: error?.message });

/** A Sync attack starts a callback of its own, so that it has a whole budget. */
function launch({ run, sync }, input) {
  if (!sync) return run(input).then(() => undefined, describe);
  return new Promise((resolve) =>
    setImmediate(() => {
      try {
        resolve(void run(input));
      } catch (error) {
        resolve(describe(error));
      }
    }),
  );
}

async function perform([name, attack]) {
  const input = await runWithTimeout(() => attack.prepare?.(), 30_000);
  await sleep(0);
  print({ started: name });
  const error = await launch(attack, input);
  print({ ended: name, error });
}

async function main() {
  // Attacks that only wait can share their wait.
  const together = attacks.filter(
    ([name, { sync }]) => !sync && /fifo|fuse|dns/.test(group) && !name.includes('/dev/'),
  );
  await Promise.all(together.map(perform));
  for (const entry of attacks) if (!together.includes(entry)) await perform(entry);
  print({ finished: true });
}

main();

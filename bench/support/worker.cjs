// The other end of `startWorker`. It talks over stdin and stdout, which `stanchion learn` passes on.
const { createInterface } = require('node:readline');

/** Calls `work` with each line of JSON, usually a number of units, and replies when it has finished. */
exports.serveWork = (work) => {
  const lines = createInterface({ input: process.stdin }).on('close', () => process.exit());
  lines.on('line', async (line) => {
    try {
      await work(JSON.parse(line));
      process.stdout.write('done\n');
    } catch (error) {
      console.error(error);
      process.exit(1);
    }
  });
  process.stdout.write('ready\n');
};

/** Makes `work` out of a function that does one unit synchronously. */
exports.repeat = (unit) => (units) => {
  for (let done = 0; done < units; done++) unit();
};

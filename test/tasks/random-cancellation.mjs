/**
 * A program for `startProgram`, to run on the stage with a budget of a few milliseconds. Its operations take about as
 * long as the budget, so that timeouts race with completions. Each must give the right result or a TimeoutError.
 */
export async function cancelAtRandom({ count, seed }) {
  const crypto = require('node:crypto');
  const dns = require('node:dns/promises');
  const random = (limit) => ((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) / 2 ** 32) * limit;
  const { O_NONBLOCK, O_RDONLY, O_RDWR } = fs.constants;
  const folder = stanchion.withoutTimeout(() => fs.mkdtempSync(`${backing}/`)).replace(backing, mount);
  const contents = (lane) => `lane ${lane} `.repeat(50);
  const faults = [];
  const check = (condition, what) => condition || faults.push(what);
  const untouched = [];

  const operations = {
    async pipeRead(lane) {
      const fd = fs.openSync(`fifo-${lane}`, O_RDWR);
      const buffer = Buffer.alloc(8);
      const writing = sleep(random(14)).then(() => fs.writeSync(fd, String(lane).padEnd(8)));
      try {
        await promisify(fs.read)(fd, buffer, 0, 8, null);
        check(String(buffer) === String(lane).padEnd(8), 'pipe contents');
      } catch (error) {
        untouched.push(buffer);
        throw error;
      } finally {
        await writing.finally(() => fs.closeSync(fd));
      }
    },
    async pipeOpen(lane) {
      const reader = sleep(random(50)).then(() => fs.openSync(`fifo-${lane}`, O_RDONLY | O_NONBLOCK));
      try {
        const fd = await promisify(fs.open)(`fifo-${lane}`, fs.constants.O_WRONLY);
        check(fs.fstatSync(fd).ino === fs.statSync(`fifo-${lane}`).ino, 'opened file');
        stanchion.withoutTimeout(() => fs.closeSync(fd));
      } finally {
        fs.closeSync(await reader);
      }
    },
    async mountRead(lane) {
      check((await fs.promises.readFile(`${folder}/lag.${lane}`, 'utf8')) === contents(lane), 'mount contents');
    },
    mountReadSync(lane) {
      const text = stanchion.runWithTimeout(() => fs.readFileSync(`${folder}/lag.${lane}`, 'utf8'), 1 + random(20));
      check(text === contents(lane), 'Sync mount contents');
    },
    pipeOpenSync: (lane) =>
      fs.closeSync(stanchion.runWithTimeout(() => fs.openSync(`fifo-${lane}`, 'r'), 1 + random(3))),
    async lookup() {
      check((await dns.lookup(random(2) < 1 ? 'localhost' : 'tarpit.test')).address === '127.0.0.1', 'address');
    },
    async derive() {
      check((await promisify(crypto.pbkdf2)('p', 's', 12_000, 32, 'sha256')).equals(key), 'derived key');
    },
  };
  const weights = {
    pipeRead: 90,
    pipeOpen: 40,
    mountRead: 40,
    lookup: 20,
    mountReadSync: 4,
    pipeOpenSync: 4,
    derive: 1,
  };
  const deck = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));
  const lanes = Array.from({ length: 24 }, (_, lane) => lane);
  fifo(...lanes.map((lane) => `fifo-${lane}`));
  lanes.forEach((lane) => fs.writeFileSync(`${folder.replace(mount, backing)}/lag.${lane}`, contents(lane)));
  const key = crypto.pbkdf2Sync('p', 's', 12_000, 32, 'sha256');

  // An idle helper keeps one socket.
  const files = () => openFiles().filter((name) => !name.startsWith('socket:')).length;
  const before = { files: files(), all: openFds() };
  const totals = { finished: 0, cancelled: 0 };
  await Promise.all(
    lanes.map(async (lane) => {
      while (totals.cancelled < count) {
        const name = deck[Math.floor(random(deck.length))];
        await nextCallback();
        try {
          await operations[name](lane);
          totals.finished++;
        } catch (error) {
          check(error.code === 'ERR_STANCHION_TIMEOUT' && !error.refused, `${name}: ${error.message}`);
          totals.cancelled++;
        }
      }
    }),
  );
  const { native } = require.cache[Object.keys(require.cache).find((file) => file.endsWith('tasks/native.js'))].exports;
  await until(() => native.stuckThreads().every((stuck) => stuck === 0));
  await sleep(200);
  check(
    untouched.every((buffer) => buffer.every((byte) => byte === 0)),
    'a late read wrote to a buffer',
  );
  check(files() === before.files && openFds() <= before.all + 8, `descriptors leaked: ${openFiles()}`);
  return { ...totals, faults: [...new Set(faults)], residentMb: Math.round(process.memoryUsage.rss() / 2 ** 20) };
}

export const timeouts = { task: '6ms', callback: '20s', slowFileBan: 'off' };

// workload.cjs NAME: for each line on stdin, runs a batch and prints the microseconds of CPU that one call took.
const crypto = require('node:crypto');
const fs = require('node:fs');
const readline = require('node:readline');
const zlib = require('node:zlib');

const BLOCK = Buffer.alloc(64 * 1024, 'x');
const TEXT = Buffer.from(Array.from({ length: 300 }, (_, index) => index * index).join(' '));
const BATCH_MS = 15;
/** With one call at a time, waking threads would hide what the guard costs. */
const IN_FLIGHT = 16;

const [small, large] = [`small-${process.pid}`, `large-${process.pid}`];
const promised = (start) => (done) => start().then(() => done(), done);
let fd;

const ASYNC = {
  'readFile, 1 KB': (done) => fs.readFile(small, done),
  'promises.readFile, 1 KB': promised(() => fs.promises.readFile(small)),
  'read, 64 KB': (done) => fs.read(fd, BLOCK, 0, BLOCK.length, 0, done),
  'write, 64 KB': (done) => fs.write(fd, BLOCK, 0, BLOCK.length, 0, done),
  'writeFile, 64 KB': (done) => fs.writeFile(large, BLOCK, { flag: 'r+' }, done),
  'pbkdf2, 10 rounds': (done) => crypto.pbkdf2('password', 'salt', 10, 32, 'sha256', done),
  'gzip, 1.5 KB': (done) => zlib.gzip(TEXT, done),
};
const SYNC = {
  statSync: () => fs.statSync(small),
  'readFileSync, 1 KB': () => fs.readFileSync(small),
  'readFileSync as text, 1 KB': () => fs.readFileSync(small, 'utf8'),
  'readSync, 64 KB': () => fs.readSync(fd, BLOCK, 0, BLOCK.length, 0),
  'writeSync, 64 KB': () => fs.writeSync(fd, BLOCK, 0, BLOCK.length, 0),
  'pbkdf2Sync, 10 rounds': () => crypto.pbkdf2Sync('password', 'salt', 10, 32, 'sha256'),
  'gzipSync, 1.5 KB': () => zlib.gzipSync(TEXT),
};
exports.NAMES = [...Object.keys(ASYNC), ...Object.keys(SYNC)];

function cpuMicroseconds() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

async function run(name, count) {
  const before = cpuMicroseconds();
  if (SYNC[name]) for (let done = 0; done < count; done++) SYNC[name]();
  else {
    let left = count;
    const lane = (resolve, reject) => {
      const next = (error) => (error ? reject(error) : left-- > 0 ? ASYNC[name](next) : resolve());
      next();
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, () => new Promise(lane)));
  }
  return (cpuMicroseconds() - before) / count;
}

async function serve(name) {
  fs.writeFileSync(small, 'x'.repeat(1024));
  fs.writeFileSync(large, BLOCK);
  fd = fs.openSync(large, 'r+');
  // The optimizing compilers need some thousands of calls.
  for (let round = 0; round < 30; round++) await run(name, 300).then(() => new Promise(setImmediate));
  let count = 300;
  for await (const _ of readline.createInterface({ input: process.stdin })) {
    const each = await run(name, count);
    count = Math.ceil((BATCH_MS * 1000) / each);
    console.log(each);
  }
}

if (require.main === module) serve(process.argv[2]);

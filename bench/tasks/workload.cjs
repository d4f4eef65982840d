// workload.cjs NAME: a unit is one call of that name.
const assert = require('node:assert');
const crypto = require('node:crypto');
const fs = require('node:fs');
const { promisify } = require('node:util');
const zlib = require('node:zlib');
const { repeat, serveWork } = require('../support/worker.cjs');

const BLOCK = Buffer.alloc(64 * 1024, 'x');
const TEXT = Buffer.from(Array.from({ length: 300 }, (_, index) => index * index).join(' '));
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
exports.ASYNC_NAMES = Object.keys(ASYNC);
exports.SYNC_NAMES = Object.keys(SYNC);

const inFlight = (call) => (left) => {
  const lane = (resolve, reject) => {
    const next = (error) => (error ? reject(error) : left-- > 0 ? call(next) : resolve());
    next();
  };
  return Promise.all(Array.from({ length: IN_FLIGHT }, () => new Promise(lane)));
};

function readFifos() {
  const fifos = fs.readdirSync('.').filter((name) => name.startsWith('fifo-'));
  const timesOut = (name) => assert.rejects(promisify(fs.readFile)(name), { code: 'ERR_STANCHION_TIMEOUT' });
  return Promise.all(fifos.map(timesOut));
}

if (require.main === module) {
  const name = process.argv[2];
  fs.writeFileSync(small, 'x'.repeat(1024));
  fs.writeFileSync(large, BLOCK);
  fd = fs.openSync(large, 'r+');
  const work = name in SYNC ? repeat(SYNC[name]) : inFlight(ASYNC[name]);
  serveWork((units) => (units === 'read the FIFOs' ? readFifos() : work(units)));
}

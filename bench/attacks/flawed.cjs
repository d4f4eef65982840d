// Each function is right for ordinary input, and stalls, crashes or fills memory for some other.
const { EventEmitter } = require('node:events');
const fs = require('node:fs');
const zlib = require('node:zlib');

exports.isWords = (text) => /^(\w+\s?)+$/.test(text);

exports.countChunks = (size) => {
  let count = 0;
  for (let left = 1000; left > 0; left -= parseInt(size)) count++;
  return count;
};

/** Takes about this many milliseconds. */
exports.work = (ms) => {
  for (const end = performance.now() + Number(ms); performance.now() < end;);
  return ms;
};

exports.sumRange = (count) => {
  const items = [];
  while (items.length < count) items.push(Array(500).fill(items.length));
  return items.reduce((sum, [value]) => sum + value, 0);
};

exports.paint = (side) => Buffer.alloc(side * side, 1).length;

exports.unpack = async (archive) => Buffer.concat(await zlib.createGunzip().end(archive).toArray()).length;

const double = (text) => JSON.parse(text) * 2;
const depth = (count) => (count === 0 ? 0 : depth(count - 1) + 1);

exports.later = {
  tick: (text, done) => process.nextTick(() => done(double(text))),
  timer: (text, done) => setTimeout(() => done(double(text))),
  file: (text, done) => fs.stat(__filename, () => done(double(text))),
  promise: (text, done) => void Promise.resolve(text).then(double).then(done),
  overflow: (text, done) => setImmediate(() => done(depth(Number(text)) * 2)),
  event: (text, done) =>
    setImmediate(() => (text >= 0 ? done(text * 2) : new EventEmitter().emit('error', new Error('no number')))),
};

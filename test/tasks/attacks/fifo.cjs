const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { finished } = require('node:stream/promises');
const { everyForm } = require('./forms.cjs');

const MORE_THAN_A_PIPE_HOLDS = Buffer.alloc(1 << 18);
let count = 0;

function fifo() {
  const name = `fifo-${process.pid}-${count++}`;
  execFileSync('mkfifo', [name]);
  return name;
}

/** Both ends are open, and nobody reads or writes. */
const idleFd = () => fs.openSync(fifo(), 'r+');

function idleFifo() {
  const name = fifo();
  fs.openSync(name, 'r+');
  return name;
}

const onHandle = (run) => ({
  prepare: () => fs.promises.open(fifo(), 'r+'),
  run: (it) => run(it).finally(() => it.close()),
});
const forms = (name, note, prepare) => everyForm('fs', fs, name, prepare, note);

module.exports = {
  ...forms('open', 'for reading', () => [fifo(), 'r']),
  ...forms('open', 'for writing', () => [fifo(), 'w']),
  ...forms('readFile', 'with no writer', () => [fifo()]),
  ...forms('readFile', 'as text with no writer', () => [fifo(), 'utf8']),
  ...forms('readFile', 'with a silent writer', () => [idleFifo()]),
  ...forms('readFile', 'as text with a silent writer', () => [idleFifo(), 'utf8']),
  ...forms('readFile', 'of /dev/zero', () => ['/dev/zero']),
  ...forms('readFile', 'as text of /dev/urandom', () => ['/dev/urandom', 'utf8']),
  ...forms('writeFile', 'with no reader', () => [fifo(), 'text']),
  ...forms('writeFile', 'with a silent reader', () => [idleFifo(), MORE_THAN_A_PIPE_HOLDS]),
  ...forms('writeFile', 'as text with a silent reader', () => [idleFifo(), 'x'.repeat(1 << 18)]),
  ...forms('appendFile', 'with no reader', () => [fifo(), 'text']),
  ...forms('copyFile', 'from a FIFO', () => [fifo(), `copy-${process.pid}`]),
  ...forms('copyFile', 'to a FIFO', () => [__filename, fifo()]),
  ...forms('read', '', () => [idleFd(), Buffer.alloc(8), 0, 8, null]),
  ...forms('readv', '', () => [idleFd(), [Buffer.alloc(8), Buffer.alloc(8)]]),
  ...forms('write', '', () => [idleFd(), MORE_THAN_A_PIPE_HOLDS]),
  ...forms('write', 'of text', () => [idleFd(), 'x'.repeat(1 << 18)]),
  ...forms('writev', '', () => [idleFd(), [MORE_THAN_A_PIPE_HOLDS, MORE_THAN_A_PIPE_HOLDS]]),
  'FileHandle.read': onHandle((it) => it.read()),
  'FileHandle.readv': onHandle((it) => it.readv([Buffer.alloc(8)])),
  'FileHandle.readFile': onHandle((it) => it.readFile()),
  'FileHandle.readFile of /dev/zero': {
    ...onHandle((it) => it.readFile()),
    prepare: () => fs.promises.open('/dev/zero'),
  },
  'FileHandle.write': onHandle((it) => it.write(MORE_THAN_A_PIPE_HOLDS)),
  'FileHandle.writev': onHandle((it) => it.writev([MORE_THAN_A_PIPE_HOLDS])),
  'FileHandle.writeFile': onHandle((it) => it.writeFile(MORE_THAN_A_PIPE_HOLDS)),
  'FileHandle.createReadStream': onHandle((it) => finished(it.createReadStream().resume())),
  'FileHandle.readableWebStream': {
    // Node cannot close a handle whose web stream has failed, so this one is kept.
    prepare: async () => (globalThis.keptHandle = await fs.promises.open(fifo(), 'r+')),
    run: (it) => it.readableWebStream({ type: 'bytes' }).getReader().read(),
  },
  'fs.createReadStream with no writer': { prepare: fifo, run: (name) => finished(fs.createReadStream(name).resume()) },
  'fs.createReadStream with a silent writer': {
    prepare: idleFifo,
    run: (name) => finished(fs.createReadStream(name).resume()),
  },
  'fs.createWriteStream with no reader': {
    prepare: fifo,
    run: (name) => finished(fs.createWriteStream(name).end('x')),
  },
  'fs.createWriteStream with a silent reader': {
    prepare: idleFifo,
    run: (name) => finished(fs.createWriteStream(name).end(MORE_THAN_A_PIPE_HOLDS)),
  },
};

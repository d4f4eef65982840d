const fs = require('node:fs');
const path = require('node:path');
const { finished } = require('node:stream/promises');
const { everyForm } = require('./forms.cjs');

const { STAGE_BACKING: backing, STAGE_MOUNT: mount } = process.env;
const MAKERS = {
  file: (name) => fs.writeFileSync(name, 'contents'),
  folder: (name) => fs.mkdirSync(name),
  link: (name) => fs.symlinkSync('target', name),
  nothing() {},
};

/** A path on which `operation` stalls. It has a folder of its own, since a stalled call may hold its folder's lock. */
function stalling(operation, kind = 'file') {
  const name = path.join(fs.mkdtempSync(path.join(backing, 'case-')), `stall-${operation}.x`);
  MAKERS[kind](name);
  return path.join(mount, path.relative(backing, name));
}

function throughLocalLink(name) {
  const link = path.join(fs.mkdtempSync('links-'), 'link');
  fs.symlinkSync(name, link);
  return link;
}

const twoNames = (name) => [name, path.join(path.dirname(name), 'other')];
const byPath = (name, operation, kind, ...rest) =>
  everyForm('fs', fs, name, () => [stalling(operation, kind), ...rest]);
const byFd = (name, operation, ...rest) =>
  everyForm('fs', fs, name, () => [fs.openSync(stalling(operation), 'r+'), ...rest]);
const kept = [];
const byHandle = (name, operation, ...args) => ({
  [`FileHandle.${name}`]: {
    prepare: async () => kept[kept.push(await fs.promises.open(stalling(operation), 'r+')) - 1],
    run: (handle) => handle[name](...args),
  },
});
const bytes = Buffer.alloc(4);

module.exports = {
  ...byPath('access', 'access', 'file'),
  ...byPath('stat', 'getattr', 'file'),
  ...byPath('lstat', 'getattr', 'file'),
  ...byPath('statfs', 'statfs', 'file'),
  ...byPath('realpath', 'getattr', 'file'),
  ...byPath('readlink', 'readlink', 'link'),
  ...byPath('readdir', 'readdir', 'folder'),
  ...everyForm('fs', fs, 'readdir', () => [stalling('readdir', 'folder'), { recursive: true }], 'recursive'),
  ...byPath('opendir', 'getattr', 'folder'),
  ...byPath('open', 'open', 'file'),
  ...byPath('readFile', 'read', 'file'),
  ...everyForm('fs', fs, 'readFile', () => [throughLocalLink(stalling('read')), 'utf8'], 'through a local link'),
  ...byPath('writeFile', 'write', 'file', 'text'),
  ...byPath('appendFile', 'write', 'file', 'text'),
  ...byPath('truncate', 'setattr', 'file'),
  ...byPath('chmod', 'setattr', 'file', 0o600),
  ...byPath('chown', 'setattr', 'file', 0, 0),
  ...byPath('lchown', 'setattr', 'file', 0, 0),
  ...byPath('utimes', 'setattr', 'file', 1, 1),
  ...byPath('lutimes', 'setattr', 'file', 1, 1),
  ...byPath('mkdir', 'mkdir', 'nothing'),
  ...everyForm('fs', fs, 'mkdir', () => [`${stalling('mkdir', 'nothing')}/a/b`, { recursive: true }], 'recursive'),
  ...byPath('mkdtemp', 'mkdir', 'nothing'),
  ...byPath('rmdir', 'rmdir', 'folder'),
  ...byPath('rm', 'getattr', 'folder', { recursive: true }),
  ...byPath('unlink', 'unlink', 'file'),
  ...everyForm('fs', fs, 'rename', () => twoNames(stalling('rename'))),
  ...everyForm('fs', fs, 'link', () => twoNames(stalling('link'))),
  ...everyForm('fs', fs, 'symlink', () => ['target', stalling('symlink', 'nothing')]),
  ...everyForm('fs', fs, 'copyFile', () => twoNames(stalling('open'))),
  ...everyForm('fs', fs, 'cp', () => twoNames(stalling('getattr'))),
  ...byFd('read', 'read', bytes, 0, 4, 0),
  ...byFd('readv', 'read', [bytes]),
  ...byFd('write', 'write', bytes),
  ...byFd('writev', 'write', [bytes]),
  ...byFd('fsync', 'fsync'),
  ...byFd('fdatasync', 'fsync'),
  ...byFd('ftruncate', 'setattr'),
  ...byFd('fchmod', 'setattr', 0o600),
  ...byFd('fchown', 'setattr', 0, 0),
  ...byFd('futimes', 'setattr', 1, 1),
  ...byFd('close', 'flush'),
  ...everyForm('fs', fs, 'fstat', () => [fs.openSync(stalling('fgetattr'), 'r')]),
  ...byHandle('stat', 'fgetattr'),
  ...byHandle('read', 'read'),
  ...byHandle('write', 'write', bytes),
  ...byHandle('sync', 'fsync'),
  ...byHandle('datasync', 'fsync'),
  ...byHandle('truncate', 'setattr'),
  ...byHandle('chmod', 'setattr', 0o600),
  ...byHandle('chown', 'setattr', 0, 0),
  ...byHandle('utimes', 'setattr', 1, 1),
  ...byHandle('close', 'flush'),
  // Before 22.13, Node walks synchronously even when it is given a callback, and throws any error.
  ...(/^v(20|22\.12)\./.test(process.version) && {
    'fs.readdir recursive': {
      sync: true,
      prepare: () => stalling('readdir', 'folder'),
      run: (name) => fs.readdir(name, { recursive: true }, () => {}),
    },
  }),
  'fs.existsSync': { sync: true, prepare: () => stalling('getattr'), run: (name) => fs.existsSync(name) },
  'fs.realpathSync.native': {
    sync: true,
    prepare: () => stalling('getattr'),
    run: (name) => fs.realpathSync.native(name),
  },
  'fs.watch': { sync: true, prepare: () => stalling('getattr'), run: (name) => fs.watch(name) },
  'fs.openAsBlob': { sync: true, prepare: () => stalling('getattr'), run: (name) => fs.openAsBlob(name) },
  'fs.createReadStream': {
    prepare: () => stalling('read'),
    run: (name) => finished(fs.createReadStream(name).resume()),
  },
  'fs.createWriteStream': {
    prepare: () => stalling('write'),
    run: (name) => finished(fs.createWriteStream(name).end('x')),
  },
};

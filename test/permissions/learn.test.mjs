import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { denialsIn, learn, learned, readPolicy, runApp } from './support.mjs';

const text = (cwd) => fs.readFileSync(path.join(cwd, 'stanchion.json'), 'utf8');
const reader = (name) => ({
  [`node_modules/${name}/index.js`]: "module.exports = (file) => require('fs').readFileSync(file);",
});

test('a learned policy is short, portable, free of values, and enough', async () => {
  const files = {
    'public/a.txt': '',
    'public/css/b.css': '',
    '.env': '',
    'node_modules/site/package.json': { dependencies: { helper: '*' }, optionalDependencies: { absent: '*' } },
    'node_modules/helper/index.js': "exports.read = (file) => require('fs').readFileSync(file);",
    'node_modules/site/index.js': `const fs = require('fs'), os = require('os'), { read } = require('helper');
      module.exports = async () => {
        ['public/a.txt', 'public/css/b.css', '.env', os.homedir() + '/.siterc', os.homedir() + '/.aws/config'].forEach((file) => read(file));
        await Promise.resolve('public/a.txt').then(read);
        fs.readdirSync('.');
        fs.mkdirSync('data/cache', { recursive: true });
        fs.writeFileSync('data/cache/' + Math.random(), process.env.TOKEN + process.env.UNSET);
        fs.writeFileSync(fs.mkdtempSync(os.tmpdir() + '/site-') + '/upload', '');
        fs.writeFileSync(os.tmpdir() + '/site.pid', '');
        Object.keys(process.env);
        require('child_process').execSync('true');
        await new Promise((resolve) => require('net').createServer().listen(0, '127.0.0.1', resolve).unref());
      };`,
    'app.js': "require('site')().then(() => console.log(1))",
  };
  const machine = () => ({ HOME: project({ '.siterc': '', '.aws/config': '' }), TMPDIR: project(), TOKEN: 'hunter2' });
  const cwd = project(files);
  await learn(cwd, ['app.js'], machine());
  assert.deepEqual(learned(cwd), {
    site: {
      read: ['./.env', './public', 'only:.', '~/.aws/config', '~/.siterc'],
      write: ['$TMPDIR/site-*', '$TMPDIR/site.pid', './data/cache'],
      net: ['listen:127.0.0.1'],
      env: ['TOKEN', 'UNSET'],
      run: ['true'],
      sys: ['homedir'],
      dependencies: ['helper'],
      passes: { helper: { read: ['./.env', './public', '~/.aws/config', '~/.siterc'] } },
    },
  });

  const elsewhere = project({ ...files, 'stanchion.json': text(cwd) });
  await runApp(elsewhere, [], { env: machine() });
  assert.deepEqual(denialsIn(elsewhere), []);
  const before = text(cwd);
  await learn(cwd, ['app.js'], machine());
  assert.equal(text(cwd), before);
});

test('learning only adds: comments, layout, other settings and denials stay', async () => {
  const original = `// Reviewed in March.
{
\t"timeouts": { "callback": "2s" }, // generous
\t"permissions": {
\t\t"packages": {
\t\t\t/* ours */ "one": {
\t\t\t\t"read": [
\t\t\t\t\t"./b" // the old store
\t\t\t\t],
\t\t\t\t"deny": { "read": ["./keys"] },
\t\t\t},
\t\t},
\t},
}
`;
  const cwd = project({
    ...reader('one'),
    ...reader('another'),
    ...Object.fromEntries(['a/x', 'c/x', 'keys/x'].map((name) => [name, ''])),
    'stanchion.json': original,
    'app.js': "['a/x', 'c/x', 'keys/x'].forEach((file) => require('one')(file)); require('another')('a/x');",
  });
  const { ino } = fs.statSync(path.join(cwd, 'stanchion.json'));
  await learn(cwd);
  const expected = original
    .replace('"permissions": {\n', '$&\t\t"builtins": "locked",\n')
    .replace('"packages": {\n', '$&\t\t\t"another": { "read": ["./a"], "dependencies": [] },\n')
    .replace('"./b" // the old store', '"./a",\n\t\t\t\t\t"./b", // the old store\n\t\t\t\t\t"./c"')
    .replace('["./keys"] },\n', '$&\t\t\t\t"dependencies": [],\n');
  assert.equal(text(cwd), expected);
  assert.notEqual(fs.statSync(path.join(cwd, 'stanchion.json')).ino, ino);
  assert.deepEqual(
    fs.readdirSync(cwd).filter((name) => name.startsWith('stanchion')),
    ['stanchion.json'],
  );
});

test('runs that end together, children, Workers and a stopped server are all merged', async () => {
  const names = ['main', 'child', 'thread', 'other'];
  const cwd = project({
    ...Object.assign({}, ...names.map(reader)),
    'a/x': '',
    'child.js': "require('child')('a/x'); process.kill(process.pid, 'SIGKILL');",
    'thread.js': "require('thread')('a/x');",
    'other.js': "require('other')('a/x'); console.log('ready'); setTimeout(() => {}, 30000);",
    'app.js': `require('main')('a/x'); require('child_process').spawnSync(process.execPath, ['child.js'], { env: {} });
      new (require('worker_threads').Worker)('./thread.js').on('exit', () => console.log('ready')); setTimeout(() => {}, 30000);`,
  });
  const runs = ['app.js', 'other.js'].map((entry) => startStanchion(['learn', entry], { cwd }));
  await Promise.all(runs.map((run) => run.waitFor(/ready/)));
  const results = await Promise.all([runs[0].stop('SIGINT'), runs[1].stop('SIGTERM')]);
  assert.deepEqual(
    results.map(({ code }) => code),
    [0, 0],
  );
  assert.deepEqual(Object.keys(learned(cwd)), names.toSorted());
});

test('writes to the config or node_modules, and use of the whole project, are reported and not granted', async () => {
  const cwd = project({
    'node_modules/greedy/index.js': `const fs = require('fs');
      fs.appendFileSync('stanchion.json', ''); fs.writeFileSync(__dirname + '/cache', ''); fs.readdirSync('.', { recursive: false });
      fs.watch('.', { recursive: true }).close();`,
    'app.js': "require('greedy')",
  });
  fs.unlinkSync(path.join(cwd, 'node_modules/stanchion'));
  const { stderr } = await learn(cwd);
  assert.equal(stderr.match(/Not granted: greedy needs/g).length, 3, stderr);
  assert.deepEqual(learned(cwd), { greedy: { read: ['only:.'], dependencies: [] } });
});

test('--app learns the program too, and a package that copies every variable gets them all', async () => {
  const cwd = project({
    'a/x': '',
    'node_modules/copier/index.js': 'module.exports = { ...process.env };',
    'app.js': "require('fs').readFileSync('a/x'); require('copier');",
  });
  await learn(cwd, ['--app', 'app.js']);
  assert.deepEqual({ ...readPolicy(cwd).app }, { read: ['./a'] });
  assert.deepEqual(learned(cwd), { copier: { env: true, dependencies: [] } });
});

test('bad input stops before the run, and a failing program passes its code on', async () => {
  const broken = project({ 'stanchion.json': '{ "permissions": ', 'app.js': "console.log('ran')" });
  const failing = project({ 'app.js': 'process.exit(3)' });
  const empty = project();
  const [invalid, failed, missing, noTemp] = await Promise.all([
    stanchion(['learn', 'app.js'], { cwd: broken }),
    stanchion(['learn', 'app.js'], { cwd: failing }),
    stanchion(['learn', '--import', 'tsx', '--', 'no-such-command'], { cwd: empty }),
    stanchion(['learn', 'app.js'], { cwd: empty, env: { TMPDIR: path.join(empty, 'absent') } }),
  ]);
  assert.deepEqual([invalid.code, invalid.stdout, text(broken)], [2, '', '{ "permissions": ']);
  assert.deepEqual([failed.code, fs.readdirSync(failing)], [3, ['app.js', 'node_modules']]);
  assert.match(missing.stderr, /Cannot start no-such-command.*ERR_STANCHION_LEARN/);
  assert.match(missing.stderr, /--import does not reach a command/);
  assert.match(noTemp.stderr, /^stanchion: Cannot make a folder in .*absent.*ERR_STANCHION_LEARN/);
  assert.deepEqual(fs.readdirSync(empty), ['node_modules']);
});

test('a name that fits no list is reported, and opens nothing else', async () => {
  const cwd = project({
    secret: 's',
    'node_modules/odd/index.js': `const fs = require('fs');
      const name = Buffer.from([0x61, 0xff]);
      const lookup = (_host, _options, done) => setImmediate(done, new Error('no such host'));
      exports.stumble = () => {
        fs.existsSync(name);
        fs.rmSync(name, { force: true });
        require('child_process').spawnSync('true', { env: { ENV: 'staging' } });
        require('net').connect({ host: 'not a host', port: 80, lookup }).on('error', () => {});
      };
      exports.read = (file) => { try { return fs.readFileSync(file, 'utf8'); } catch (error) { return error.code; } };`,
    'stumble.js': "require('odd').stumble(); console.log(1);",
    'app.js': "console.log(JSON.stringify(require('odd').read('secret')));",
  });
  const fromRun = await learn(cwd, ['stumble.js']);
  await runApp(cwd, ['--mode', 'audit'], { entry: 'stumble.js' });
  assert.match(denialsIn(cwd)[0].remedy, /^No list can name this/);
  const fromLog = await learn(cwd, ['--from-log', 'events.jsonl']);
  for (const { stderr } of [fromRun, fromLog]) {
    const refused = [...stderr.matchAll(/Not granted: odd needs (\w+) for .* No entry can name that/g)];
    assert.deepEqual(refused.map(([, permission]) => permission).sort(), ['net', 'read', 'run', 'write'], stderr);
  }
  assert.deepEqual(learned(cwd), {});
  assert.equal(await runApp(cwd), 'EACCES');
});

test('a path of 10,000 parts does not stop the rest from being learned', async () => {
  const cwd = project({
    'public/a.txt': '',
    'node_modules/site/package.json': { dependencies: { helper: '*' } },
    'node_modules/site/index.js': "module.exports = (file) => require('helper')(file);",
    'node_modules/helper/index.js': "module.exports = (part) => require('fs').existsSync(part);",
    'app.js': "for (const file of ['part/'.repeat(10000), 'public/a.txt']) require('site')(file);",
  });
  await learn(cwd, ['app.js']);
  assert.ok(learned(cwd).site.read.includes('./public'));
});

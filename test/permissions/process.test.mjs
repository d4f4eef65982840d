import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';
import { RUN, assertAll, denialsIn, internal, policy, probeProject, runApp } from './support.mjs';

const { PERMISSIONS } = internal('io/use.js');
const env = { SECRET: 'hunter2', DOOMED: '1' };
const routes = (grants) =>
  probeProject('process-routes.cjs', {
    'stanchion.json': policy({ probe: grants }),
    'node_modules/probe/addon.node': 'not a library',
    'node_modules/probe/empty.js': '',
    'context.js': `const sleeper = require('child_process').spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] });
      module.exports = () => ({ sleeper, appSees: (name) => name in process.env });`,
  });

test('variables, programs, system facts, clocks, addons, eval, Workers and the inspector work with grants', async () => {
  const cwd = routes(Object.fromEntries(PERMISSIONS.map((permission) => [permission, true])));
  assertAll(await runApp(cwd, [], { env }), 'ok');
  assert.deepEqual(denialsIn(cwd), []);
});

test('and each is denied without', async () => {
  const cwd = routes({ sys: ['report'] });
  assertAll(await runApp(cwd, [], { env }), 'EACCES');
  assert.deepEqual(new Set(denialsIn(cwd).map((denial) => denial.package)), new Set(['probe']));
  assert.doesNotMatch(fs.readFileSync(path.join(cwd, 'events.jsonl'), 'utf8'), /hunter2/);
});

test('audit mode logs each denial and allows it', async () => {
  const cwd = routes({});
  assertAll(await runApp(cwd, ['--mode', 'audit'], { env }), 'ok');
  const denials = denialsIn(cwd);
  assert.ok(denials.every(({ enforced }) => enforced === false));
  const seen = new Set(denials.map(({ permission }) => permission));
  assert.deepEqual(seen, new Set(PERMISSIONS.filter((name) => name !== 'read' && name !== 'net')));
});

test('a grant of one program is not a grant of the shell, or of its name', async () => {
  const probe = `const { execSync, execFileSync, spawnSync, ChildProcess } = require('child_process');
    const sh = (command) => () => execSync(command);
    module.exports = () => ({
      plain: sh('basename "a b" 2>/dev/null'), quoted: sh("basename '$(touch marker)'"), piped: sh('basename a | basename b'),
      byPath: () => execFileSync('/usr/bin/basename', ['a']),
      backquotes: sh('basename "\`touch marker\`"'), substitution: sh('basename a$(touch marker)'), second: sh('basename a; touch marker'),
      newline: sh('basename a\\ntouch marker'), redirect: sh('basename a > marker'), assignment: sh('PATH=bin basename a'),
      shell: () => execFileSync('sh', ['-ec', 'touch marker']),
      shellOption: () => execFileSync('basename', ['a;', 'touch', 'marker'], { shell: true }),
      otherPath: () => execFileSync('basename', ['a'], { env: { PATH: 'bin' } }),
      preloaded: () => execFileSync('basename', ['a'], { env: { LD_PRELOAD: 'x.so' } }),
      handle: () => new ChildProcess()._handle.spawn({ file: 'touch', args: ['touch', 'marker'], stdio: [] }) === 0,
    });`;
  const cwd = probeProject('process-routes.cjs', {
    'node_modules/probe/index.js': probe,
    'stanchion.json': policy({ probe: { run: ['basename'] } }),
    'bin/basename': '#!/bin/sh\n: > marker',
  });
  fs.chmodSync(path.join(cwd, 'bin/basename'), 0o755);
  assertAll(await runApp(cwd), 'EACCES', { plain: 'ok', quoted: 'ok', piped: 'ok', byPath: 'ok' });
  assert.equal(fs.existsSync(path.join(cwd, 'marker')), false);
});

test('a denial names the package, the resource and a line that then allows it', async () => {
  const cwd = project({
    'stanchion.json': policy({}),
    'data/a.txt': 'a',
    'node_modules/probe/index.js': "module.exports = () => require('fs').readFileSync('data/a.txt', 'utf8');",
    'app.js': `try { console.log(JSON.stringify(require('probe')())); }
      catch (error) { console.log(JSON.stringify({ ...error, is: error instanceof require('stanchion').PermissionError })); }`,
  });
  const { stdout, stderr } = await stanchion([...RUN, 'app.js'], { cwd });
  const resource = path.join(cwd, 'data/a.txt');
  assert.deepEqual(JSON.parse(stdout), { code: 'EACCES', package: 'probe', permission: 'read', resource, is: true });
  assert.ok(stderr.includes(`probe has no read permission for ${resource}`), stderr);

  const [, line] = /add to permissions\.packages: (.* })/.exec(stderr);
  fs.writeFileSync(path.join(cwd, 'stanchion.json'), `{ "permissions": { "packages": { ${line} } } }`);
  assert.equal(await runApp(cwd), 'a');
  const events = readEvents(path.join(cwd, 'events.jsonl'));
  assert.deepEqual(events.findLast(({ type }) => type === 'permissions').grants, { probe: { read: ['./data/a.txt'] } });
  const used = events
    .filter(({ type }) => type === 'grant-used')
    .map((event) => [event.package, event.permission, event.grant]);
  assert.deepEqual(used, [['probe', 'read', './data/a.txt']]);
});

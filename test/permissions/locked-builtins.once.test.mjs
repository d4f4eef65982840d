import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stanchion, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { denialsIn, internal, learn, policy, readPolicy, runApp } from './support.mjs';

const serving = (work) => `Array.prototype.early = 1;
  const server = require('net').createServer().listen(0, '127.0.0.1', () => { ${work}; server.close(); });`;

test('learn locks the built-ins, unless the policy says otherwise', async () => {
  const [fresh, open] = [
    project({ 'app.js': serving('') }),
    project({ 'app.js': '', 'stanchion.json': policy({}, { builtins: 'open' }) }),
  ];
  await Promise.all([learn(fresh), learn(open)]);
  assert.deepEqual([readPolicy(fresh).builtins, readPolicy(open).builtins], ['locked', 'open']);
});

test('learn notices a late polyfill, even if it is stopped straight after the reply', async () => {
  const cwd = project({
    'node_modules/shim/index.js':
      'String.prototype.shout = () => "hey"; const { toJSON } = Date.prototype; Date.prototype.toJSON = null; Date.prototype.toJSON = toJSON;',
    'app.js': `require('http').createServer((_, response) => (require('shim'), response.end(''.shout())))
      .listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`,
  });
  const server = startStanchion(['learn', 'app.js'], { cwd });
  const [, port] = await server.waitFor(/port (\d+)/);
  assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), 'hey');
  const { stderr } = await server.stop('SIGINT');
  assert.match(stderr, /Date\.prototype\.toJSON, String\.prototype\.shout changed while the program was serving/);
  assert.equal(readPolicy(cwd).builtins, undefined);
});

test('audit mode allows each change and logs it', async () => {
  const changes = `Object.prototype.added = 1; delete Array.prototype.flat; Date.prototype.getYear = 2;
    console.log(JSON.stringify([({}).added, typeof [].flat, new Date().getYear]))`;
  const cwd = project({ 'app.js': serving(changes), 'stanchion.json': policy({}, { builtins: 'locked' }) });
  assert.deepEqual(await runApp(cwd, ['--mode', 'audit']), [1, 'undefined', 2]);
  assert.deepEqual(
    denialsIn(cwd)
      .map(({ resource, enforced }) => `${resource} ${enforced}`)
      .sort(),
    ['Array.prototype.flat false', 'Date.prototype.getYear false', 'Object.prototype.added false'],
  );
});

test('losing the lock is a gain for diff, and a misspelt value is refused', async () => {
  const { diffPolicies } = internal('permissions/policy-diff.js');
  const [locked, open, absent] = ['locked', 'open', undefined].map((builtins) => ({ permissions: { builtins } }));
  const gain = { isGain: true, holder: 'every package', what: 'changing builtins, which were locked' };
  assert.deepEqual(
    [diffPolicies(locked, open), diffPolicies(locked, absent), diffPolicies(open, absent)],
    [[gain], [gain], []],
  );
  assert.deepEqual(diffPolicies(absent, locked), [
    { ...gain, isGain: false, what: 'changing builtins, which are now locked' },
  ]);
  const cwd = project({ 'app.js': '', 'stanchion.json': policy({}, { builtins: 'lockd' }) });
  assert.match((await stanchion(['run', 'app.js'], { cwd })).stderr, /permissions\.builtins.*Did you mean "locked"/);
});

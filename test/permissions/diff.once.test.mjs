import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, stanchion, start } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { policy } from './support.mjs';

async function diff(before, after) {
  const { code, stdout } = await stanchion(['diff', 'old.json', 'new.json'], {
    cwd: project({ 'old.json': before, 'new.json': after }),
  });
  return [code, ...stdout.split('\n').filter((line) => /^[+-]/.test(line))];
}
const st = (grants) => policy({ st: grants });

const CASES = {
  'the same grants, spelled another way': [st({ read: ['./a', 'b/'] }), st({ read: ['b', 'a/c/..'] }), [0]],
  'a narrower path': [st({ read: ['./a'] }), st({ read: ['./a/b'] }), [0, '- st: read ./a']],
  'a sibling with the same prefix': [
    st({ read: ['./pub'] }),
    st({ read: ['./pub', './pub-private'] }),
    [1, '+ st: read ./pub-private'],
  ],
  'a path that climbs out': [st({ read: ['.'] }), st({ read: ['.', './a/../..'] }), [1, '+ st: read ./a/../..']],
  'a port dropped': [st({ net: ['a.test:443'] }), st({ net: ['a.test'] }), [1, '+ st: net a.test']],
  'a list turned into true': [st({ env: ['A'] }), st({ env: true }), [1, '+ st: env (all)']],
  'a new package': [policy({}), st({ eval: true }), [1, '+ st: eval (all)']],
  'an exception removed': [
    st({ read: true, deny: { read: ['./k'] } }),
    st({ read: true }),
    [1, '+ st: read ./k, which was denied'],
  ],
  'an exception added': [
    st({ read: true }),
    st({ read: true, deny: { read: ['./k'] } }),
    [0, '- st: read ./k, which is now denied'],
  ],
  'node_modules named': [
    st({ write: true }),
    st({ write: ['./node_modules'] }),
    [1, '+ st: write ./node_modules', '- st: write (all)'],
  ],
  'a protected path named in another spelling': [
    st({ write: ['.'] }),
    st({ write: ['.', './node_modules*', './stanchion.json*', 'stanchion.json/', './data*'] }),
    [1, '+ st: write ./node_modules*', '+ st: write ./stanchion.json*', '+ st: write stanchion.json/'],
  ],
  'inheritors no longer listed': [
    st({ eval: true, dependencies: [] }),
    st({ eval: true }),
    [1, '+ every dependency of st: inherits eval from st'],
  ],
  'an heir passed more': [
    st({ env: ['A', 'B'], dependencies: ['fd'], passes: { fd: { env: ['A'] } } }),
    st({ env: ['A', 'B'], dependencies: ['fd'] }),
    [1, '+ fd: inherits env B from st'],
  ],
  'the app set free': [policy({}, { app: {} }), policy({}), [1, '+ app: everything, as it has no entry']],
  'permissions switched off': [policy({}), {}, [1, '+ every package: everything, as there is no permissions section']],
  'off mode': [policy({}), { ...policy({}), mode: 'off' }, [1, '+ every package: everything, in off mode']],
  'audit mode': [policy({}), { ...policy({}), mode: 'audit' }, [1, '+ every package: everything, in audit mode']],
};
for (const [name, [before, after, expected]] of Object.entries(CASES)) {
  test(`diff: ${name}`, async () => assert.deepEqual(await diff(before, after), expected));
}

test('a new transitive dependency shows once it uses a grant', async () => {
  const cwd = project({
    'node_modules/site/index.js': "process.env.KEY; require('helper')('KEY');",
    'node_modules/helper/index.js': 'module.exports = () => {};',
    'node_modules/newcomer/index.js': 'module.exports = (name) => process.env[name];',
    'node_modules/site/package.json': { dependencies: { helper: '*' } },
    'node_modules/helper/package.json': {},
    'app.js': "require('site')",
  });
  await stanchion(['learn', 'app.js'], { cwd });
  fs.copyFileSync(path.join(cwd, 'stanchion.json'), path.join(cwd, 'old.json'));
  fs.writeFileSync(path.join(cwd, 'node_modules/helper/package.json'), '{ "dependencies": { "newcomer": "*" } }');
  fs.writeFileSync(path.join(cwd, 'node_modules/helper/index.js'), "module.exports = require('newcomer');");
  await stanchion(['learn', 'app.js'], { cwd });
  const { code, stdout } = await start(
    'bash',
    ['-c', '"$0" "$1" diff <(cat old.json) stanchion.json', process.execPath, cli],
    { cwd },
  ).done;
  assert.deepEqual([code, stdout.split('\n')[0]], [1, '+ newcomer: inherits env from site']);
});

test('a file that is missing or invalid is exit 2, with its place and remedy', async () => {
  const cwd = project({ 'good.json': {}, 'bad.json': st({ read: ['./public/**/*.css'] }) });
  const [missing, invalid] = await Promise.all(
    ['none.json', 'bad.json'].map((file) => stanchion(['diff', 'good.json', file], { cwd })),
  );
  assert.deepEqual([missing.code, invalid.code], [2, 2]);
  assert.match(invalid.stderr, /bad\.json:1:\d+: permissions\.packages\.st\.read\[0\] cannot be .* A folder covers/);
});

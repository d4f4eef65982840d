// Learning with real package managers and test runners.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion, start } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { denialsIn, readPolicy, runApp, thirdParty } from './support.mjs';

const pnpm = path.join(thirdParty, 'node_modules/pnpm/bin/pnpm.cjs');
async function succeeds(command, args, cwd) {
  const { code, stdout, stderr } = await start(command, args, { cwd, deadlineMs: 60_000 }).done;
  assert.equal(code, 0, stdout + stderr);
}

test("learning from `npm test` leaves out npm's and the runners' own activity", async () => {
  const cwd = project(
    {
      'package.json': { scripts: { test: 'mocha first.js && node --test second.js' }, devDependencies: { mocha: '*' } },
      'a/x': '',
      'node_modules/one/index.js': "require('fs').readFileSync('a/x');",
      'node_modules/two/index.js': 'process.env.TWO;',
      'first.js': "it('loads', () => { require('one'); });",
      'second.js': "require('node:test')('loads', () => { require('two'); });",
    },
    { packages: thirdParty },
  );
  const { code, stdout, stderr } = await stanchion(['learn', '--', 'npm', 'test'], { cwd, deadlineMs: 90_000 });
  assert.equal(code, 0, stdout + stderr);
  const { packages, ...others } = readPolicy(cwd);
  assert.deepEqual([[...packages.keys()], others], [['one', 'two'], { builtins: 'locked' }]);
});

test("a policy learned on npm's layout holds on pnpm's", async () => {
  const files = {
    'a/x': '',
    'b/x': '',
    'vendor/helper/package.json': { name: 'helper', version: '1.0.0' },
    'vendor/helper/index.js':
      "module.exports = (file) => require('fs').promises.readFile(file).then(() => 'ok', (error) => error.code);",
    'vendor/store/package.json': {
      name: 'declared-name',
      version: '1.0.0',
      dependencies: { helper: 'file:../helper' },
    },
    'vendor/store/index.js': "module.exports = (file) => [require('helper')(file)][0];",
    'package.json': { name: 'site', dependencies: { store: 'file:vendor/store' } },
    'app.js':
      "Promise.all(process.env.FILES.split(' ').map((file) => require('store')(file))).then((all) => console.log(JSON.stringify(all)));",
  };
  const [development, production] = [project(files), project(files)];
  for (const cwd of [development, production]) fs.rmSync(path.join(cwd, 'node_modules'), { recursive: true });
  await succeeds('npm', ['install', '--offline', '--install-links', '--no-audit'], development);
  await succeeds(process.execPath, [pnpm, 'install', '--offline', '--store-dir', project()], production);
  assert.match(fs.realpathSync(path.join(production, 'node_modules/store')), /\.pnpm/);

  await stanchion(['learn', 'app.js'], { cwd: development, env: { FILES: 'a/x' } });
  fs.copyFileSync(path.join(development, 'stanchion.json'), path.join(production, 'stanchion.json'));
  assert.deepEqual(await runApp(production, [], { env: { FILES: 'a/x b/x' } }), ['ok', 'EACCES']);
  assert.deepEqual(
    denialsIn(production).map((denial) => [denial.package, denial.via]),
    [['store', 'helper']],
  );
});

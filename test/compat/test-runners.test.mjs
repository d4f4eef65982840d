import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RUN, learn, learned } from '../permissions/support.mjs';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const COMPILERS = {
  compileFunction: "vm.compileFunction(source, ['module'], { filename, parsingContext: context })",
  runInContext: 'new vm.Script(`(function (module) {${source}})`, { filename }).runInContext(context)',
};

for (const [name, compile] of Object.entries(COMPILERS)) {
  test(`variables are learned from a runner's copy of process.env, under ${name}`, async () => {
    const cwd = project({
      'node_modules/jest/index.js': `const vm = require('vm'), context = vm.createContext();
        context.process = { env: { ...process.env, TOKEN: 'from the copy' } };
        for (const name of ['client', 'copier']) {
          const filename = require.resolve(name), source = require('fs').readFileSync(filename, 'utf8'), module = {};
          ${compile}(module);
          if (name === 'client') console.log(module.exports, process.env.CHANGED);
        }`,
      'node_modules/client/index.js':
        "process.env.CHANGED = '1'; 'PROXY' in process.env; module.exports = process.env.TOKEN;",
      'node_modules/copier/index.js': 'module.exports = { ...process.env };',
    });
    const { stdout } = await learn(cwd, ['node_modules/jest/index.js']);
    assert.equal(stdout, 'from the copy undefined\n');
    assert.deepEqual(learned(cwd), {
      client: { env: ['CHANGED', 'PROXY', 'TOKEN'], dependencies: [] },
      copier: { env: true, dependencies: [] },
    });
  });
}

test('tests pass under a policy that was learned with --runner', async () => {
  const entry = 'node_modules/mocha/index.js';
  const cwd = project({ [entry]: "require('../../test/one.js');", 'test/one.js': "console.log('passed');" });
  await learn(cwd, [entry]);
  assert.match((await stanchion([...RUN, entry], { cwd })).stderr, /mocha has no read permission/);
  await learn(cwd, ['--runner', entry]);
  assert.equal((await stanchion([...RUN, entry], { cwd })).stdout, 'passed\n');
});

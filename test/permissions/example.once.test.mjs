import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { installPackages } from '../../scripts/build/packages.mjs';
import { freePort } from '../operations/support/server.mjs';
import { node, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { RUN, denialsIn, internal, readPolicy } from './support.mjs';

const example = path.resolve(import.meta.dirname, '../../examples/app');

test('the example app runs under the policy that it learns, with no edits', async () => {
  installPackages(example);
  const cwd = project({}, { packages: example });
  for (const name of ['package.json', 'server.js', 'visit.js', 'public', 'views']) {
    fs.cpSync(path.join(example, name), path.join(cwd, name), { recursive: true });
  }
  const env = { PORT: '0', API_PORT: String(await freePort()) };
  const visit = async (...command) => {
    fs.rmSync(path.join(cwd, 'logs/app.log'), { force: true });
    const server = startStanchion([...command, 'server.js'], { cwd, env, deadlineMs: 90_000 });
    const [, port, api] = await server.waitFor(/port (\d+), API at (\S+)/);
    const { code, stdout } = await node(['visit.js', `http://127.0.0.1:${port}`, api], { cwd });
    const logged = () =>
      fs.existsSync(`${cwd}/logs/app.log`) && fs.readFileSync(`${cwd}/logs/app.log`, 'utf8').includes('"login"');
    for (let wait = 0; wait < 400 && code === 0 && !logged(); wait++)
      await new Promise((resolve) => setTimeout(resolve, 50));
    const { stderr } = await server.stop('SIGTERM');
    assert.deepEqual([code, logged()], [0, true], stdout + stderr);
  };

  const hasSandbox = internal('permissions/sandbox/kernel.js').landlockVersion() > 0;
  await visit('learn', '--app');
  const { packages, unowned } = readPolicy(cwd);
  assert.deepEqual(
    [packages.get('bcrypt').ffi, packages.get('pino').write, unowned],
    [['package:bcrypt'], ['./logs'], undefined],
  );
  await visit(...RUN, ...(hasSandbox ? ['--sandbox'] : []));
  assert.deepEqual(denialsIn(cwd), []);
});

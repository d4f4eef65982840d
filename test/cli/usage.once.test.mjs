import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const cwd = project({ 'app.js': `console.log('ran')`, 'typo.json': '{\n  "timeout": {}\n}' });

for (const [args, env, expected] of [
  [['rn'], {}, /Unknown command "rn". Did you mean "run"\?.*ERR_STANCHION_USAGE/],
  [['run'], {}, /Name the program to run/],
  [['run', '--timout', '1s', 'app.js'], {}, /Unknown flag --timout. Did you mean "--timeout"\?/],
  [
    ['run', '--timeout', '250', 'app.js'],
    {},
    /--timeout is not a duration: "250". Did you mean "250ms"\?.*ERR_STANCHION_OPTION/,
  ],
  [['run', '--log'], {}, /--log needs a value/],
  [['run', 'app.js'], { STANCHION_MODE: 'audti' }, /STANCHION_MODE cannot be "audti". Did you mean "audit"\?/],
  [['run', '--config', 'typo.json', 'app.js'], {}, /typo.json:2:3: Unknown key "timeout". Did you mean "timeouts"\?/],
  [['run', '--config', 'absent.json', 'app.js'], {}, /absent.json: Cannot read the file \(ENOENT\)/],
]) {
  test(`stanchion ${args.join(' ')} explains the mistake and runs nothing`, async () => {
    const { code, stdout, stderr } = await stanchion(args, { cwd, env });
    assert.deepEqual({ code, stdout }, { code: 2, stdout: '' });
    assert.match(stderr, expected);
  });
}

test('every command has help', async () => {
  const commands = (await stanchion(['--help'])).stdout.match(/(?<=^ {2})\w+/gm);
  assert.equal(commands.length, 6);
  for (const command of commands)
    assert.match((await stanchion([command, '--help'])).stdout, new RegExp(`stanchion ${command}`));
});

test('a copy with no binaries names the build command, and doctor fails', async () => {
  const copy = `${project()}/copy`;
  fs.cpSync(`${packageRoot}/dist`, `${copy}/dist`, { recursive: true });
  const env = { NODE_PATH: [`${packageRoot}/node_modules`, `${packageRoot}/..`].join(':') };
  const run = await node([`${copy}/dist/cli/main.js`, 'run', 'app.js'], { cwd, env });
  assert.deepEqual([run.code, run.stdout], [2, '']);
  assert.match(run.stderr, /npm run build.*ERR_STANCHION_NO_BINARY/);
  assert.equal((await node([`${copy}/dist/cli/main.js`, 'doctor'], { cwd, env })).code, 1);
});

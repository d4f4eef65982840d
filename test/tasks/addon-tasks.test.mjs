import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { startNode } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { TIMEOUT, preload, resultOf } from './program.mjs';

const folder = project();
const headers = [
  path.resolve(fs.realpathSync(process.execPath), '../../include/node'),
  path.join(packageRoot, 'include'),
];
const flags = ['-Wall', '-Wextra', '-Werror', ...headers.map((it) => `-I${it}`)];
const addon = path.join(folder, 'task.node');
execFileSync('cc', [...flags, '-shared', '-fPIC', path.join(import.meta.dirname, 'stage/task-addon.c'), '-o', addon]);

const [FINISH, COOPERATE, SPIN] = [0, 1, 2];

/** Gives each callback on the event loop, with its error code and how often `timed_out` had been asked. */
const eventsOf = (input, options) =>
  resultOf(
    ([addon, ...args]) =>
      new Promise((resolve) => {
        const events = [];
        require(addon)(...args, (event, error, asked) => {
          events.push([event, error && `${error.code} ${error.operation} ${error.budgetMs}`, asked]);
          if (!error) resolve(events);
        });
        // `killed` does not keep a process alive.
        const waiting = setInterval(() => events.at(-1)?.[1] === null && clearInterval(waiting), 10);
      }),
    { input: [addon, ...input], ...options },
  );

const ended = (budgetMs, asked) => [
  ['done', `${TIMEOUT} test.task ${budgetMs}`, asked],
  ['killed', null, asked],
];

describe('the C task API', { concurrency: 3 }, () => {
  test('a task within its own budget just finishes', async () => {
    assert.deepEqual(await eventsOf([FINISH, 20_000, 0]), [['done', null, 0]]);
  });

  test('extensions let a task finish', async () => {
    const [[event, error, asked], ...rest] = await eventsOf([FINISH, 0, 1000]);
    assert.deepEqual([event, error, asked > 0, rest], ['done', null, true, []]);
  });

  test('a task that watches for cancellation ends once its extensions do', async () => {
    assert.deepEqual(await eventsOf([COOPERATE, 0, 2]), ended(100, 3));
  });

  test('killable code is stopped', async () => {
    assert.deepEqual(await eventsOf([SPIN, 30, 0]), ended(30, 1));
  });

  test('a task that cannot be stopped is answered first, and released when it returns', async () => {
    assert.deepEqual(await eventsOf([FINISH, 20, 0]), ended(20, 1));
  });

  test("without Stanchion a task runs on Node's pool", async () => {
    assert.deepEqual(await eventsOf([FINISH, 20, 0], { guarded: false }), [['done', null, 0]]);
  });

  test('the entry point refuses what is not a task', async () => {
    const code = await resultOf(() => outcome(() => globalThis[Symbol.for('stanchion.task.v1')]({}, 'x', 0, () => {})));
    assert.equal(code, 'ERR_STANCHION_BAD_TASK');
  });

  test('the header compiles as C++', () => {
    const { status, stderr } = spawnSync('c++', [...flags, '-fsyntax-only', '-x', 'c++', '-'], {
      input: '#include <stanchion/task.h>',
    });
    assert.equal(status, 0, String(stderr));
  });
});

describe('the Oniguruma example', needs('oniguruma'), () => {
  const example = path.resolve(import.meta.dirname, '../../examples/oniguruma');
  const search = path.join(folder, 'search.node');
  const redos = (flags, deadlineMs) =>
    startNode([...flags, path.join(example, 'redos.cjs'), search], {
      cwd: folder,
      env: { STANCHION_TASK_TIMEOUT: '200ms' },
      deadlineMs,
    }).done;

  test('runaway matches are stopped, and their threads end', async () => {
    execFileSync(process.execPath, [path.join(example, 'build.mjs'), search]);
    const { stdout, code } = await redos(preload);
    assert.equal(code, 0);
    assert.match(stdout, /^(TimeoutError: oniguruma.search .*\n){4}A healthy search still works: \[ 6, 11 \]/);
    const runaway = async (search) => {
      const code = await outcome(() => require(search).search('^(a|aa)+$', `${'a'.repeat(80)}!`));
      await until(() => threads('stanchion-addon') === 0);
      return code;
    };
    assert.equal(await resultOf(runaway, { input: search }), TIMEOUT);
  });

  test('on plain Node they take the whole pool', async () => {
    const { stdout, hung } = await redos([], 600);
    assert.deepEqual({ stdout, hung }, { stdout: '', hung: true });
  });
});

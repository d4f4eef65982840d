// The reader of a clock is remembered by code address, so these run hot, share code and have it collected.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project } from '../support/project.mjs';
import { policy, runApp, runPlain } from './support.mjs';

/** Each way gives the share of its readings that are finer than 2 ms. */
const READER = `
  const read = process.hrtime.bigint;
  const one = [0];
  const share = (way) => (count) => {
    let fine = 0;
    for (let round = 0; round < count; round++) if (way() % 2_000_000n) fine++;
    return fine / count;
  };
  exports.direct = share(() => read());
  exports.throughBuiltin = share(() => one.map(read)[0]);
  exports.uptime = share(() => BigInt(Math.round(process.uptime() * 1e9)));
  exports.throughHelper = share(() => require('helper')());`;

const reader = (name) => ({
  [`node_modules/${name}/index.js`]: READER,
  [`node_modules/${name}/package.json`]: { name, dependencies: { helper: '*' } },
});

const clockProject = (body) =>
  project({
    ...reader('timer'),
    ...reader('stranger'),
    'node_modules/helper/index.js': 'module.exports = () => process.hrtime.bigint();',
    'stanchion.json': policy({ timer: { hrtime: true } }),
    'app.js': `
      const seen = { timer: new Set(), stranger: new Set() };
      const note = (name, share) => seen[name].add(share === 0 ? 'coarse' : share > 0.98 ? 'fine' : 'mixed');
      ${body}
      console.log(JSON.stringify({ timer: [...seen.timer], stranger: [...seen.stranger] }));`,
  });

async function assertToldApart(cwd) {
  assert.deepEqual(await runPlain(cwd), { timer: ['fine'], stranger: ['fine'] });
  assert.deepEqual(await runApp(cwd), { timer: ['fine'], stranger: ['coarse'] });
}

test('two packages that read the clock by turns in hot code each get their own', () =>
  assertToldApart(
    clockProject(`
      const readers = { timer: require('timer'), stranger: require('stranger') };
      for (const way of ['direct', 'throughBuiltin', 'throughHelper', 'uptime']) {
        for (let turn = 0; turn < 30; turn++) for (const name in readers) note(name, readers[name][way](200));
      }`),
  ));

test('code that takes the place of collected code does not inherit its clock', () =>
  assertToldApart(
    clockProject(`
      const { setFlagsFromString } = require('v8');
      setFlagsFromString('--expose-gc');
      const collect = require('vm').runInNewContext('gc');
      for (const flag of ['--always-sparkplug', '--no-compilation-cache']) setFlagsFromString(flag);
      for (let turn = 0; turn < 30; turn++) {
        const name = turn % 2 ? 'timer' : 'stranger';
        note(name, require(name).direct(200));
        delete require.cache[require.resolve(name)];
        module.children.length = 0;
        collect();
      }`),
  ));

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BURN } from '../support/burn.mjs';
import { node, stanchion } from '../support/child.mjs';
import { library } from './support.mjs';

const FILES = {
  'main.js': `const { safeRequire, Policy } = require('stanchion');
    const { timeBudget } = require('stanchion/policies');
    const budgeted = (membrane) => safeRequire('lib', [timeBudget('20ms'), new Policy({ membrane })]);
    const lib = { plain: () => require('lib'), named: () => budgeted(false), membrane: () => budgeted(true) }[process.argv[2]]();
    const ms = Number(process.argv[3]);
    const attempt = (call) => { try { return call(); } catch (error) { return error.name + ' ' + error.budgetMs; } };
    console.log([() => lib.spin(ms), () => lib.make()(ms), () => lib.parser.parse(ms), () => new lib.Parser(ms)].map(attempt).map(String).join());`,
};
// It spins for CPU time, so that a loaded machine cannot let it finish before the watchdog has run.
const SOURCE = `const spin = (ms) => { ${BURN}(ms); return 'finished'; };
  class Parser { constructor(ms) { spin(ms); } parse(ms) { return spin(ms); } toString() { return 'finished'; } }
  module.exports = { spin, make: () => spin, Parser, parser: new Parser(0) };`;
const CUT_SHORT = `${Array(4).fill('TimeoutError 20')}\n`;
const app = library(SOURCE, FILES);

test('with no budget, each call runs to its end', async () => {
  assert.equal((await node(['main.js', 'plain', '60'], { cwd: app.folder })).stdout, `${Array(4).fill('finished')}\n`);
});

for (const mode of ['named', 'membrane']) {
  test(`each call into the library gets the budget, with no preload (${mode})`, async () => {
    const { stdout, stderr } = await node(['main.js', mode, '3000'], { cwd: app.folder });
    assert.equal(stdout, CUT_SHORT, stderr);
  });
}

test('the budget can come from stanchion.json', async () => {
  const configured = library(SOURCE, { ...FILES, 'stanchion.json': { policies: { lib: { timeBudget: '20ms' } } } });
  assert.equal((await stanchion(['run', 'main.js', 'plain', '3000'], { cwd: configured.folder })).stdout, CUT_SHORT);
});

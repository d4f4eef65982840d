// A review runs JavaScript in the middle of the program's. It must leave alone what that code was about to read.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

/**
 * The handler repeats `step` for half a second, and answers how often that gave a wrong result. It runs in the
 * interpreter, which has the most places where an interrupt can land.
 */
async function wrongResults(step, timeouts) {
  const app = `const step = require('library');
    const server = require('http').createServer((request, response) => {
      let wrong = 0;
      for (const end = Date.now() + 500; Date.now() < end; ) if (!step()) wrong++;
      response.end(String(wrong));
    }).listen(0, '127.0.0.1', () => {
      require('http').get({ host: '127.0.0.1', port: server.address().port, path: '/slow?page=1' }, (reply) => {
        reply.on('data', (text) => (console.log(String(text)), process.exit()));
      });
    });`;
  const cwd = project({
    'app.js': app,
    'node_modules/library/index.js': `module.exports = ${step};`,
    'stanchion.json': { timeouts, log: 'events.jsonl' },
  });
  const { stdout, stderr } = await stanchion(['run', '--jitless', 'app.js'], { cwd });
  assert.match(stdout, /^\d+\n$/, stderr);
  return Number(stdout);
}

/** The smallest budget sets how often reviews come, and each of those looks up the request's route. */
const REVIEWED_OFTEN = { routes: { '/slow': '20s', '/other': '10ms' } };

test('a URL that was being parsed comes out whole', async () => {
  const step = `() => {
    const url = new URL('/search/items?in=stock', 'http://localhost');
    url.searchParams.append('of', 'tea cups');
    url.pathname = '/find';
    return url.pathname + url.search === '/find?in=stock&of=tea+cups';
  }`;
  assert.equal(await wrongResults(step, REVIEWED_OFTEN), 0);
});

test("a regexp's last match is still there", async () => {
  const step = `() => {
    /(?<=(o\\w+) )(\\d+)-(x)?(\\w+)(?=(\\.))/.test('order 42-blue.');
    for (let turn = 0; turn < 1000; turn++);
    const { $1, $2, $3, $4, $5, lastMatch, lastParen, leftContext, rightContext } = RegExp;
    return [$1, $2, $3, $4, $5, lastMatch, lastParen, leftContext, rightContext].join() === 'order,42,,blue,.,42-blue,.,order ,.';
  }`;
  assert.equal(await wrongResults(step, { callback: '800ms' }), 0);
  assert.equal(await wrongResults(step, REVIEWED_OFTEN), 0);
});

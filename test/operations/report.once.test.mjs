import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { cli, stanchion, startNode } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';
import { internal } from './support/product.mjs';
import { faultLog, line, sampleLog, timeout } from './support/sample-log.mjs';
import { serve } from './support/server.mjs';

const report = (files, args = Object.keys(files)) => stanchion(['report', ...args], { cwd: project(files) });

test('the report has timeouts by time, route and line, denials, unused grants and a budget', async () => {
  const { code, stdout, stderr } = await report({ 'events.jsonl': sampleLog });
  assert.deepEqual([code, stderr], [0, '']);
  for (const expected of [
    /Timeouts +41\n +Crashes +0\n +Memory errors +0\n +Process deaths +0\n +Denials +3\n +Bans +1\n +Refused requests +1,234/,
    /in steps of 1m\n +2030-01-01 00:10:00 +3 /,
    /10 +GET \/users\/:id/,
    /40 +\/srv\/node_modules\/ms\/index\.js:53 +ms/,
    /1 +\/srv\/app\.js:7 +task/,
    /3 +st +read +\/srv\/secret\.txt/,
    / used +st +read +\/srv\/public\n +UNUSED +st +read +\/srv\/old/,
    /3 of 5 grants went unused/,
    // The 40 stalls are left out, or the advice would be 20s.
    /"callback": "100ms".*\n.*of 100,000 callbacks took at most 16ms/,
    /1 +from-the-future/,
  ]) {
    assert.match(stdout, expected);
  }
});

test('the report has crashes, memory errors, leaks, unanswered requests and deaths', async () => {
  const { stdout } = await report({ 'events.jsonl': faultLog });
  for (const expected of [
    /Crashes +7\n +Memory errors +3\n +Process deaths +2\n/,
    /Process 8 reported a leak at 2030-01-01 00:00:50 and logged no end.*SIGKILL/,
    /1 +2030-01-01 00:00:11 +exited after a TypeError +\/srv\/app\.js:3\n/,
    /1 +2030-01-01 00:01:01, after a leak +aborted: out of memory\n/,
    /6 +GET \/items\/:id +contained\n +1 +GET \/items\/:id +not contained/,
    /2 +\/srv\/node_modules\/qs\/parse\.js:9 +qs +TypeError/,
    /1 +GET \/zip +stopped/,
    /1 +\/srv\/app\.js:20 +heap/,
    /Memory leaks\n +2 +resident +512 MB/,
    /Unanswered requests\n +1 +GET \/orders/,
  ]) {
    assert.match(stdout, expected);
  }
});

test('it reads the log of a real run', async (t) => {
  const server = await serve(
    t,
    { permissions: { packages: { reader: { read: ['./public', './old'] } } } },
    {
      files: {
        'public/a.txt': 'a',
        'node_modules/reader/index.js': `module.exports = (file) => require('fs').readFileSync(file);`,
        'app.cjs': `const read = require('reader');
        read('public/a.txt');
        try { read('stanchion.json'); } catch {}
        const server = require('http').createServer((request, response) => {
          if (request.url === '/stall') for (;;);
          let left = 1500;
          (function next() { left-- ? setImmediate(next) : response.end(() => server.close()); })();
        }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
      },
    },
  );
  await server.get('/stall');
  await server.get('/');
  await server.done;
  const { stdout } = await stanchion(['report', server.log]);
  for (const expected of [
    /1 +GET \/stall/,
    /app\.cjs:5/,
    /1 +reader +read +.*stanchion\.json/,
    /^\d+ events.*\n\nWhat to do next\n +1\. Grant.*\n +stanchion learn --from-log \S+events\.jsonl\n/,
    /stanchion\.json\n +To allow it, add to permissions\.packages: "reader"/,
    / used +reader +read +.*public/,
    /UNUSED +reader +read +.*old/,
    /"callback": "\d+m?s"/,
  ]) {
    assert.match(stdout, expected);
  }
});

test("a server's start-up is not among its durations", async () => {
  const cwd = project({
    'app.cjs': `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
      const server = require('http').createServer().listen(0, '127.0.0.1', () => setTimeout(() => server.close(), 50));`,
  });
  await stanchion(['run', '--log', 'events.jsonl', 'app.cjs'], { cwd });
  const { stdout } = await stanchion(['report', 'events.jsonl'], { cwd });
  assert.match(stdout, /≤ [\d.]+ms/);
  assert.doesNotMatch(stdout, /≤ [2-9][\d.]*s/);
});

test('a torn line is skipped with a warning, and an event appended to it is kept', async () => {
  const whole = timeout(0, '/a', 'a.js:1');
  const { code, stdout, stderr } = await report({
    'e.jsonl': whole + whole.slice(0, 50) + whole + whole + whole.slice(0, 70),
  });
  assert.equal(code, 0);
  assert.match(stdout, /Timeouts +3\n/);
  assert.equal(stderr, 'stanchion: warning: Skipped 2 torn or unreadable lines: e.jsonl:2, e.jsonl:4\n');
  assert.equal((await report({ 'e.jsonl': whole.slice(0, 50) })).code, 0);
});

test('a log may be split, packed, or saved on Windows', async () => {
  const withoutNames = async (files) => (await report(files)).stdout.replace(/--from-log .*/, '');
  const expected = await withoutNames({ a: sampleLog });
  const cut = sampleLog.indexOf('\n', 1000) + 1;
  const windows = `\ufeff${sampleLog.replaceAll('\n', '\r\n')}`;
  for (const files of [
    { b: sampleLog.slice(cut), 'a.gz': gzipSync(sampleLog.slice(0, cut)) },
    { a: windows },
    { a: Buffer.from(windows, 'utf16le') },
  ]) {
    assert.equal(await withoutNames(files), expected);
  }
});

test('a log far larger than the heap, with no two lines alike and one huge line, is counted exactly', async () => {
  const { child, done } = startNode(['--max-old-space-size=48', cli, 'report', '-'], { deadlineMs: 120_000 });
  const long = 'word-'.repeat(50);
  function* chunks() {
    for (let n = 0; n < 120_000; n += 100) {
      yield Array.from({ length: 100 }, (_, at) =>
        timeout(n + at, at ? `/${long}/p${n + at}` : '/hot', `${long}:${n + at}`),
      ).join('');
    }
    for (let n = 0; n < 60; n++) yield 'x'.repeat(1 << 20);
  }
  Readable.from(chunks()).pipe(child.stdin);
  const { code, stdout, stderr } = await done;
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Timeouts +120,000\n[^]* 1,200 +GET \/hot/);
  assert.match(stderr, /Skipped 1 /);
});

test('no value in any field breaks the report or reaches the terminal raw', () => {
  const { Summary } = internal('operations/report/summary');
  const { outline } = internal('operations/report/outline');
  const { renderText } = internal('operations/report/text');
  const { renderHtml } = internal('operations/report/html');
  const { renderJson } = internal('operations/report/json');
  const events = (sampleLog + faultLog).trim().split('\n').map(JSON.parse);
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('\u001b[2J\u009b<i>', '9999-12-31T00:00:00Z', [1e308, -1, null], { toString: 1 }),
  );
  const damaged = fc.tuple(fc.constantFrom(...events), fc.nat(), value).map(([event, at, replacement]) => {
    const fields = Object.keys(event);
    return { ...event, [fields[at % fields.length]]: replacement };
  });
  const survives = (log) => {
    const summary = new Summary();
    for (const event of log) summary.add(event);
    const text = renderText(outline(summary, 10));
    assert.ok(!text.includes('\u001b') && !/NaN|undefined/.test(text), text);
    assert.doesNotMatch(renderHtml(outline(summary, 10)), /<i>|NaN/);
    const json = renderJson(summary);
    assert.ok(!/[\u007f-\u009f]/.test(json) && JSON.parse(json).events === summary.events, json);
  };
  fc.assert(fc.property(fc.array(damaged, { maxLength: 30, size: 'max' }), survives), { seed: 1, numRuns: 300 });
});

test('bad input gets a coded error, and a log is never overwritten', async () => {
  const cwd = project({ 'events.log': line(0, 'note'), 'notes.txt': 'hello\n', empty: '' });
  for (const [args, message] of [
    [[], /ERR_STANCHION_USAGE/],
    [['missing.jsonl'], /ENOENT.*ERR_STANCHION_REPORT_INPUT/],
    [['.'], /EISDIR.*ERR_STANCHION_REPORT_INPUT/],
    [['notes.txt'], /holds no events.*ERR_STANCHION_REPORT_INPUT/],
    [['events.log', '--html', 'events.log'], /holds an event log.*ERR_STANCHION_REPORT_OUTPUT/],
    [['events.log', '--html', 'missing/page.html'], /ENOENT.*ERR_STANCHION_REPORT_OUTPUT/],
  ]) {
    const { code, stderr } = await stanchion(['report', ...args], { cwd });
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.equal(fs.readFileSync(path.join(cwd, 'events.log'), 'utf8'), line(0, 'note'));
  assert.match((await stanchion(['report', 'empty'], { cwd })).stdout, /^0 events[^]*needs 1,000 callbacks/);
});

test('the start-up of a server that is slow to listen is no part of its durations', async () => {
  const cwd = project({
    'app.cjs': `for (const start = process.cpuUsage(); process.cpuUsage(start).user < 50_000; );
      const server = require('net').createServer();
      setTimeout(() => server.listen(0, '127.0.0.1', () => setTimeout(() => server.close(), 20)), 2100);
      server.on('listening', () => console.log(new Date().toISOString()));`,
  });
  const { stdout } = await stanchion(['run', '--log', 'events.jsonl', 'app.cjs'], { cwd });
  const events = readEvents(path.join(cwd, 'events.jsonl')).filter(({ type }) => type === 'durations');
  assert.deepEqual([...new Set(events.map(({ time }) => time >= stdout.trim()))], [true]);
});

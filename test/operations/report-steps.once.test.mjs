import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { internal } from './support/product.mjs';
import { faultLog, line, sampleLog } from './support/sample-log.mjs';

const { Summary } = internal('operations/report/summary');
const { outline } = internal('operations/report/outline');
const { renderText } = internal('operations/report/text');
const { renderJson } = internal('operations/report/json');

function summaryOf(log, names = ['events.jsonl']) {
  const summary = new Summary();
  summary.logs.push(...names);
  for (const text of log.split('\n').filter(Boolean)) summary.add(JSON.parse(text));
  return summary;
}

const textOf = (log) => renderText(outline(summaryOf(log), 15));
const dataOf = (log, names) => JSON.parse(renderJson(summaryOf(log, names)));
const stepsOf = (log) => dataOf(log).nextSteps.map(({ id }) => id);
const denial = (fields) =>
  line(1, 'denial', { package: 'st', permission: 'read', resource: '/a', enforced: true, ...fields });

test('--json prints the report as data, and nothing else on stdout', async () => {
  const cwd = project({ 'events.jsonl': `${sampleLog}${faultLog}{"v":1,"torn` });
  const { code, stdout, stderr } = await stanchion(['report', 'events.jsonl', '--json', '--html', 'a.html'], { cwd });
  assert.equal(code, 0);
  assert.match(stderr, /Skipped 1 .*\nWrote a\.html/);
  const data = JSON.parse(stdout);
  const ids = 'learn deaths leaks crashes memory timeouts unanswered budget unused-grants enforce';
  assert.deepEqual(
    data.nextSteps.map(({ id }) => id),
    ids.split(' '),
  );
  assert.equal(data.nextSteps[0].command, 'stanchion learn --from-log events.jsonl');
  assert.match(data.nextSteps[5].text, /41 timeouts, most often at \/srv\/node_modules\/ms\/index\.js:53\./);
  assert.deepEqual(
    [data.from, data.to, data.skippedLines],
    ['2030-01-01T00:00:00.000Z', '2030-01-01T01:00:00.000Z', 1],
  );
  assert.deepEqual(data.timeoutsByLine.rows[0], {
    count: 40,
    location: '/srv/node_modules/ms/index.js:53',
    package: 'ms',
    kind: 'callback',
  });
  assert.deepEqual(data.denials.rows[0].grant, { holder: 'st', permission: 'read', entry: './secret.txt' });
  assert.deepEqual(
    data.deaths.rows.map(({ followsLeak }) => followsLeak),
    [false, true],
  );
  assert.deepEqual(data.grants[2], { package: 'ejs', permission: 'eval', entry: true, used: true });
  assert.equal(data.suggestions['timeouts.callback'].ms, 100);

  const page = fs.readFileSync(path.join(cwd, 'a.html'), 'utf8');
  assert.equal(page.match(/<li>/g).length, data.nextSteps.length);
  const text = textOf(sampleLog + faultLog);
  for (const step of data.nextSteps) assert.ok(text.includes(step.text), step.id);
  const manual = fs.readFileSync(path.join(import.meta.dirname, '../../docs/report.md'), 'utf8');
  assert.deepEqual(
    Object.keys(data).filter((field) => !manual.includes(`\`${field}\``)),
    [],
  );
});

test('learning is the next step only for denials that a grant would allow, in old logs too', () => {
  const remedy = 'This path needs a grant that names it. To allow it, add to permissions: "app": { "write": ["./a"] }';
  assert.deepEqual(stepsOf(denial({ remedy })), ['learn']);
  assert.ok(textOf(denial({ remedy })).includes(`/a\n       ${remedy}\n`));
  assert.deepEqual(stepsOf(denial({ remedy, enforced: false })), ['learn', 'enforce']);
  assert.deepEqual(stepsOf(denial({ grant: { holder: 'st', permission: 'eval', entry: true } })), ['learn']);
  for (const fields of [
    { remedy: 'To allow it, remove the entry from permissions.packages.st.deny.read' },
    { remedy: 'To allow it, add --allow-read=/a' },
    { permission: 'policy', enforced: false, audit: true },
  ]) {
    assert.deepEqual(stepsOf(denial(fields)), ['denials']);
  }
  assert.deepEqual(stepsOf(''), ['collect']);
  assert.match(textOf(line(1, 'store')), /^1 events.*\n\nWhat to do next\n {2}Nothing in this log needs action/);
});

test('a grant in the data is whole or absent', () => {
  const grantOf = (grant) => dataOf(denial({ grant })).denials.rows[0].grant;
  const long = { holder: 'st', permission: 'read', entry: `./${'a'.repeat(900)}`, dependencies: ['fd'], passes: true };
  assert.deepEqual(grantOf(long), long);
  for (const entry of ['a'.repeat(5000), 7, null]) assert.equal(grantOf({ ...long, entry }), undefined);
});

test("a log's name stays one word of the command", () => {
  const names = ['a b.jsonl', "it's $(echo x) `echo y`;*.gz", '--config', '~'];
  const { command } = dataOf(sampleLog, names).nextSteps[0];
  const words = execFileSync('sh', ['-c', `stanchion() { printf '%s\\n' "$@"; }; ${command}`], { encoding: 'utf8' });
  assert.deepEqual(words.trim().split('\n'), ['learn', '--from-log', names[0], names[1], './--config', '~']);
});

test('a long list of grants is folded in the terminal, and whole in the data', () => {
  const names = (count) => Array.from({ length: count }, (_, n) => `N${n}`);
  const grants = { ...Object.fromEntries(names(30).map((name) => [name, { eval: true }])), wide: { env: names(500) } };
  const uses = names(100).map((grant) => line(1, 'grant-used', { package: 'wide', permission: 'env', grant }));
  const log = line(0, 'permissions', { grants }) + uses.join('');
  const lines = /\nPermissions\n([^]*?)\n\n/.exec(textOf(log))[1].split('\n');
  assert.equal(lines.length, 22);
  assert.match(lines[0], /UNUSED +wide +env +N100, N101, N102 and 397 more$/);
  assert.match(lines[20], /Not shown: 100 used and 11 more unused\./);
  assert.match(lines[21], /430 of 530 grants went unused/);
  assert.equal(dataOf(log).grants.length, 530);
});

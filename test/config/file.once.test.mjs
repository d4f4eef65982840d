import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import fc from 'fast-check';
import { packageRoot, project } from '../support/project.mjs';

const own = createRequire(`${packageRoot}/dist/config/`);
const { loadConfig, parseConfig } = own('./file.js');
const { parseDuration } = own('./duration.js');
const { parseSize } = own('./size.js');

const load = (content) => structuredClone(loadConfig(`${project({ 'stanchion.json': content })}/stanchion.json`));
const CLEAN = '{\n"version": 1,\n"timeouts": {\n"callback": "250ms",\n"task": "off",\n"trackRequests": "auto"\n}\n}';
const EXPECTED = { version: 1, timeouts: { callback: 250, task: Infinity, trackRequests: 'auto' } };

for (const [name, content] of Object.entries({
  'a clean file': CLEAN,
  'a BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
  'comments and trailing commas': CLEAN.replace('"auto"', '"auto", // why\n').replace(/}\n}$/, '}, /* end */ }'),
  'UTF-16, as PowerShell writes it': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
})) {
  test(`${name} reads the same`, () => assert.deepEqual(load(content), EXPECTED));
}

for (const [content, expected] of [
  [
    '{\n  "timeouts": {\n    "calback": "1s"\n  }\n}',
    /:3:5: Unknown key "timeouts.calback". Did you mean "callback"\?/,
  ],
  [
    '{\r\n"timeouts": {\r\n"callback": 250 } }',
    /:3:13: timeouts.callback is not a duration: 250. Did you mean "250ms"\?/,
  ],
  ['{ "timeouts": { "task": "2 seconds" } }', /Did you mean "2s"\?/],
  ['{ "timeouts": { "task": "2 months" } }', /Write a number and a unit/],
  ['{ "timeouts": { "task": "5 microseconds" } }', /Write a number and a unit/],
  ['{ "offenders": { "store": "redis://:100%ff@host" } }', /Percent-encode the password/],
  ['{ "timeouts": { "task": "1,5s" } }', /Did you mean "1.5s"\?/],
  ['{ "timeouts": { "task": "1,000ms" } }', /Write a number and a unit/],
  ['{ "timeouts": { "task": "0s" } }', /between 1ms and 365d, such as "250ms", or "off"/],
  ['{ "timeouts": { "workers": "true" } }', /timeouts.workers must be true or false \(without quotes\), not "true"/],
  ['{ "timeouts": [] }', /timeouts must be an object, not a list/],
  ['{ "timeouts": {}, "timeouts": {} }', /:1:19: "timeouts" appears twice/],
  ['{ "version": 2 }', /Upgrade Stanchion/],
  ['{ "version": "1" }', /must be the number 1, not "1"/],
  ['{ "__proto__": {} }', /Unknown key "__proto__"/],
  ['{ "mode": "audit"\n  "log": "a" }', /:2:3: Add a comma/],
  ["{ 'mode': 'audit' }", /straight "double quotes"/],
  ['{ "log": "C:\\logs" }', /backslash must be doubled/],
  ['{ "\\u001b[2J": 1 }', /Unknown key "\\u001b\[2J"/],
  ['', /The file is empty/],
  [Buffer.from([0x7b, 0xe9, 0x7d]), /Save it as UTF-8/],
  ['['.repeat(1e6), /Nested more than 32 levels/],
  ['{"a":[}'.repeat(1e5), /stanchion.json:1:/],
  [' '.repeat(5e6), /over 4 MiB/],
]) {
  test(`${JSON.stringify(String(content).slice(0, 48))} is refused with its cause`, () => {
    assert.throws(() => load(content), { code: 'ERR_STANCHION_CONFIG', message: expected });
  });
}

test('any damage to a file gives a value or a coded error with a line', () => {
  const property = fc.property(fc.nat(CLEAN.length), fc.nat(4), fc.string({ maxLength: 3 }), (at, cut, text) => {
    try {
      assert.equal(typeof parseConfig(CLEAN.slice(0, at) + text + CLEAN.slice(at + cut), '/stanchion.json'), 'object');
    } catch (error) {
      assert.match(`${error.code} ${error.message}`, /^ERR_STANCHION_CONFIG \/stanchion.json:\d+:\d+: /);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});

test('durations scale by their unit', () => {
  const units = fc.constantFrom(['ms', 1], ['s', 1e3], ['m', 6e4], ['h', 36e5], ['d', 864e5]);
  const property = fc.property(fc.integer({ min: 1, max: 365 }), units, (amount, [unit, ms]) => {
    assert.equal(parseDuration(`${amount}${unit}`), amount * ms);
    assert.equal(parseDuration(`-${amount}${unit}`), undefined);
  });
  fc.assert(property, { seed: 5 });
});

test('the shipped JSON Schema describes the keys', () => {
  const schema = own('../schema.json');
  assert.equal(schema.additionalProperties, false);
  const pattern = new RegExp(schema.properties.timeouts.properties.callback.pattern);
  for (const budget of ['250ms', 'off', ' off ']) assert.match(budget, pattern);
});

test('a size reads the same in every spelling, and no other text gives one out of range', () => {
  const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 300 });
  holds(fc.integer({ min: 1, max: 1e6 }), fc.constantFrom('MB', 'mb', 'M', 'm', 'Mi', ' MiB '), (count, unit) => {
    assert.equal(parseSize(`${count}${unit}`), count * 2 ** 20);
    assert.equal(parseSize(`${count * 1024}KB`), count * 2 ** 20);
  });
  holds(fc.stringMatching(/^[\d.,e -]{0,6}[kmgtiBx]{0,3}$/), (text) => {
    const bytes = parseSize(text);
    assert.ok(bytes === undefined || (Number.isInteger(bytes) && bytes >= 2 ** 20 && !/[,ex-]/.test(text)), text);
  });
  assert.deepEqual(load({ memory: { limit: 'off', request: '1.5GB' } }).memory, {
    limit: Infinity,
    request: 1.5 * 2 ** 30,
  });
  assert.throws(() => load({ memory: { limit: '512' } }), /Did you mean "512MB"/);
});

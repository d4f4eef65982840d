import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { node } from '../support/child.mjs';
import { Policy, eventsOf, internal, library, readyMade } from './support.mjs';

process.removeAllListeners('warning');
const app = library(
  `require('helper'); exports.parse = () => {}; exports.limit = 1; exports.Parser = class Parser { run() {} };`,
  {
    'node_modules/helper/index.js': 'exports.help = () => {};',
    'node_modules/unused/index.js': '',
  },
);

test('a rule that can never match is reported as the library loads', (t) => {
  const warnings = eventsOf(t, 'warning');
  const mistakes = [
    ['before', 'fs.writeFlie', /Did you mean "writeFile"/],
    ['before', 'fs.promises.nothing', /fs\.promises has no member "nothing"/],
    ['before', 'fs.zz*', /no member "zz\*"/],
    ['before', 'lib.prase', /Did you mean "parse"/],
    ['before', 'lib.limit', /not a function/],
    ['before', 'lib', /not a function/],
    ['before', 'helper.halp', /Did you mean "help"/],
    ['before', 'Parser.ran', /Did you mean "run"/],
    ['before', 'ServerResponse.writeHaed', /Did you mean "writeHead"/],
    ['before', 'ServerResponce.writeHead', /Did you mean "ServerResponse"/],
    ['on', 'IncomingMessage.ulr', /Did you mean "url"/],
    ['before', 'process.exitt', /Did you mean "exit"/],
    ['before', 'parse', /own members read "lib\.name"/],
    ['on', '*.a.b', /wildcard owner/],
  ];
  for (const [kind, member, message] of mistakes) {
    app.safeRequire('lib', new Policy()[kind](member).deny());
    const [warning, ...others] = warnings.splice(0);
    assert.match(warning?.message ?? `${member} was not reported`, message);
    assert.deepEqual([warning.code, warning.member, others], ['STANCHION_POLICY_UNMATCHED', member, []]);
  }
});

test('sound rules and the ready-made policies are not reported', (t) => {
  const warnings = eventsOf(t, 'warning');
  const policy = new Policy()
    .on('IncomingMessage.url')
    .deny()
    .on('IncomingMessage.body')
    .deny()
    .on('process.env.UNSET')
    .deny();
  for (const member of [
    'fs.write*',
    'lib.parse',
    'helper.help',
    'unused.later',
    'Parser.run',
    'Order.cancel',
    'fetch',
    'FileHandle.write',
    '*',
  ]) {
    policy.before(member).deny();
  }
  const { chroot, hostAllowList, readOnlyFileSystem, securityHeaders } = readyMade;
  app.safeRequire('lib', [policy, chroot(app.folder), hostAllowList([]), readOnlyFileSystem(), securityHeaders()]);
  app.safeRequire('express', new Policy().before('ServerResponse.json').deny());
  assert.deepEqual(warnings, []);
});

test("reports reach stderr, and a rule on the program's own class waits for the end", async () => {
  const script = `const { safeRequire, Policy } = require('stanchion');
    const lib = safeRequire('lib', new Policy().before('fs.opn').deny().on('Odrer.total').deny().on('Order.total').deny());
    lib.parse(new (class Order { total = 1; })());`;
  const { stderr, code } = await node(['-e', script], { cwd: app.folder });
  assert.match(stderr, /STANCHION_POLICY_UNMATCHED.*'fs\.opn'\) can never match[^]*'Odrer\.total'\) never matched/);
  assert.doesNotMatch(stderr, /'Order\.total'/);
  assert.equal(code, 0);
});

test('a wildcard matches what the same regular expression does', () => {
  const { fits } = internal('rules/member.js');
  const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const agree = (pattern, name) => fits(pattern, name) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name);
  fc.assert(fc.property(text('a', 'b', '*'), text('a', 'b'), agree), { seed: 5, numRuns: 2000 });
});

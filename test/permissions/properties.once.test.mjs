import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { project } from '../support/project.mjs';
import { internal } from './support.mjs';

const { realPath } = internal('host/paths.js');
const { PathMatcher } = internal('io/path-matcher.js');
const { AddressMatcher } = internal('io/address-matcher.js');
const { covers } = internal('permissions/entry-coverage.js');
const { programsIn } = internal('permissions/shell-command.js');
const { splitList } = internal('permissions/flag-syntax.js');
const { addToPolicy } = internal('permissions/learn/edit-policy.js');
const { parseConfig } = internal('config/file.js');
const { parseAddressRule } = internal('io/address.js');

const check = (numRuns, ...args) => fc.assert(fc.property(...args), { seed: 4, numRuns });
const joined = (parts, separator, maxLength) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((all) => all.join(separator));

test('the path that is checked is the file that the kernel then creates', () => {
  const root = path.join(project({ 'x/x/x/x/x/x/x/x/x/x/a/b/keep': '' }), 'x/x/x/x/x/x/x/x/x/x');
  const links = { down: 'a/b', 'a/up': '..', 'a/b/absolute': `${root}/a`, dangling: 'a/b/new', loop: 'loop' };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(root, name));
  let created = 0;
  check(
    3000,
    joined(['a', 'b', '..', '.', '', 'down', 'up', 'absolute', 'dangling', 'loop', 'new'], '/', 5),
    (spelling) => {
      const file = `${root}/${spelling}`;
      const predicted = realPath(file);
      try {
        fs.writeFileSync(file, '');
      } catch {
        return;
      }
      created++;
      assert.equal(predicted, fs.realpathSync.native(file));
      fs.rmSync(predicted);
    },
  );
  assert.ok(created > 100);
});

test('a list of paths covers exactly what one of its entries does', () => {
  const places = { root: project(), home: '/', temp: '/' };
  const relative = joined(['a', 'ab', 'a-b', 'b'], '/', 3);
  check(500, fc.array(relative, { maxLength: 4 }), relative, (entries, file) => {
    const use = { permission: 'read', kind: 'file', resource: path.join(places.root, file) };
    const expected = entries.some((entry) => !path.relative(entry, file).startsWith('..'));
    assert.equal(new PathMatcher(entries, places).covering(use) !== undefined, expected);
    assert.equal(
      entries.some((entry) => covers('read', entry, file)),
      expected,
    );
  });
});

test("subnets match as Node's BlockList does, and no entry makes the parser throw", () => {
  check(1000, fc.ipV4(), fc.integer({ min: 0, max: 32 }), fc.nat(255), fc.nat(3), (base, bits, octet, place) => {
    const address = base.split('.').with(place, octet).join('.');
    const list = new net.BlockList();
    list.addSubnet(base, bits);
    const use = { permission: 'net', kind: 'connect', resource: `${address}:80` };
    assert.equal(new AddressMatcher([`${base}/${bits}`], {}).covering(use) !== undefined, list.check(address));
  });
  check(3000, joined([...'[]:./*1af%', '::', 'listen:', '255'], '', 8), (entry) => {
    const rule = parseAddressRule(entry);
    assert.ok(rule === undefined || (rule.host !== '' && (rule.port ?? 0) < 65_536));
  });
});

test('a shell starts no program beyond those that were read from its command', () => {
  const script = (name) => `#!/bin/sh\necho ${name} >> "$LOG"`;
  const cwd = project({ 'bin/p': script('p'), 'bin/q': script('q') });
  for (const name of ['p', 'q']) fs.chmodSync(path.join(cwd, 'bin', name), 0o755);
  const pieces = [
    'p',
    ' q',
    ' q',
    ' ',
    ';',
    '|',
    '&&',
    '&',
    '\n',
    '"',
    "'",
    '\\',
    '`',
    '$(',
    ')',
    '#',
    ' 2>&1',
    '>',
    '"q"',
    "'; q'",
    '\\\n',
    '\r',
  ];
  let accepted = 0;
  check(1500, joined(pieces, '', 5), fc.constantFrom('/bin/sh', '/bin/bash'), (tail, shell) => {
    const programs = programsIn(`p ${tail}`);
    if (!programs) return;
    accepted++;
    const LOG = path.join(cwd, 'log');
    fs.writeFileSync(LOG, '');
    spawnSync(shell, ['-c', `p ${tail}`], { cwd, env: { PATH: path.join(cwd, 'bin'), LOG }, timeout: 10_000 });
    for (const started of fs.readFileSync(LOG, 'utf8').split('\n').filter(Boolean))
      assert.ok(programs.includes(started), tail);
    assert.deepEqual(fs.readdirSync(cwd), ['bin', 'log', 'node_modules']);
  });
  assert.ok(accepted > 100);
});

test("a flag's list gives back its entries, commas and all", () => {
  check(300, fc.array(fc.stringMatching(/^[a-z][a-z,/]{0,6}$/), { minLength: 1 }), (entries) => {
    assert.deepEqual(splitList(entries.map((entry) => entry.replaceAll(',', ',,')).join(',')), entries);
  });
});

test('adding to a policy keeps every comment and grant, wherever they stand', () => {
  const tokens =
    '{ "permissions" : { "packages" : { "b" : { "env" : [ "B" , "D" ] , "read" : false } , "d" : { } } } }'.split(' ');
  const gaps = fc.array(fc.constantFrom('', ' ', '\n', '\r\n  ', '/* ], */', '// },\n'), {
    minLength: tokens.length,
    maxLength: tokens.length,
  });
  const addition = fc.record({
    holder: fc.constantFrom(
      ['packages', 'a'],
      ['packages', 'b'],
      ['packages', 'd'],
      ['packages', '__proto__'],
      ['unowned'],
    ),
    key: fc.constantFrom('env', 'read'),
    entry: fc.constantFrom('A', 'C', 'E', 'q"\u2028q', true),
  });
  check(500, gaps, fc.array(addition, { maxLength: 6 }), (spaces, additions) => {
    const source = tokens.map((token, index) => token + spaces[index]).join('');
    const edited = addToPolicy(source, additions);
    const comments = (text) => text.match(/\/\* \], \*\/|\/\/ \},/g)?.length;
    assert.equal(comments(edited), comments(source));
    const { packages, unowned } = parseConfig(edited, 'stanchion.json').permissions;
    for (const { holder, key, entry } of [...additions, { holder: ['packages', 'b'], key: 'env', entry: 'D' }]) {
      const grant = (holder[1] ? packages.get(holder[1]) : unowned)[key];
      assert.ok(grant === true || grant.includes(entry));
    }
    assert.equal(addToPolicy(edited, additions), edited);
  });
});

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { ADDONS } from './support/checker.mjs';

const BUGGY = ADDONS.nan('  info[0].As<v8::Array>()->Length();')['a.cc'];
const addons = (cwd, ...args) => stanchion(['addons', ...args], { cwd, deadlineMs: 120_000 });

test('a project: every addon, those without source, and a code frame', async () => {
  const folder = project({
    'node_modules/@scope/a/src/a.cc': BUGGY,
    'node_modules/plain/node_modules/deep/a.cc': BUGGY,
    'node_modules/.pnpm/b@1.0.0/node_modules/b/a.cc': BUGGY,
    '.yarn/unplugged/c-npm-1.0.0-0123456789/node_modules/c/a.cc': BUGGY,
    'node_modules/closed/package.json': { name: 'closed', version: '2.0.0' },
    'node_modules/closed/prebuilds/closed.node': 'binary',
  });
  fs.symlinkSync('.pnpm/b@1.0.0/node_modules/b', path.join(folder, 'node_modules/b'));
  fs.symlinkSync('..', path.join(folder, 'node_modules/plain/node_modules/loop'));
  const { code, stdout } = await addons(folder, 'check');
  assert.equal(code, 1);
  assert.match(stdout, /^node_modules\/@scope\/a\/src\/a.cc:2:3: error unchecked-cast in Run$/m);
  assert.match(stdout, /2 \|   info\[0\].*\n +\|   \^{23}\n.*\n {2}Fix: Throw a TypeError/);
  assert.match(stdout, /no C or C\+\+ binding source to check:\n {2}closed@2.0.0/);
  assert.match(stdout, /^4 errors and 0 warnings in 4 binding functions of 4 addons.$/m);
});

test('JSON and SARIF name the same place', async () => {
  const folder = project({ 'src/a b#.cc': BUGGY });
  const [finding] = JSON.parse((await addons('/', 'check', folder, '--format', 'json')).stdout).findings;
  const { rule, kind, severity, file, line, function: name } = finding;
  assert.deepEqual(
    [rule, kind, severity, file, line, name],
    ['unchecked-cast', 'type', 'error', 'src/a b#.cc', 2, 'Run'],
  );
  const { version, runs } = JSON.parse((await addons(folder, 'check', '--format=sarif')).stdout);
  const [{ ruleIndex, locations }] = runs[0].results;
  const { artifactLocation, region } = locations[0].physicalLocation;
  assert.deepEqual([version, runs[0].tool.driver.rules[ruleIndex].id, region.startLine], ['2.1.0', rule, 2]);
  assert.equal(fs.readFileSync(new URL(artifactLocation.uri, runs[0].originalUriBaseIds.SRCROOT.uri), 'utf8'), BUGGY);
});

test('SARIF has what GitHub code scanning needs, from any folder of the repository', async () => {
  const folder = project({ '.git': 'gitdir: elsewhere', 'packages/native/src/a.cc': BUGGY.replaceAll('\n', '\r\n') });
  const [run] = JSON.parse(
    (await addons(path.join(folder, 'packages'), 'check', 'native', '--format=sarif')).stdout,
  ).runs;
  const [{ locations, partialFingerprints }] = run.results;
  assert.equal(locations[0].physicalLocation.artifactLocation.uri, 'packages/native/src/a.cc');
  for (const { fullDescription, help, properties } of run.tool.driver.rules) {
    assert.ok(fullDescription.text.length > 40 && fullDescription.text.length <= 1024 && help.text.length > 40);
    assert.match(properties['security-severity'], /^[1-9]\.\d$/);
  }
  // GitHub's fingerprint, computed here without the rolling window.
  const ahead = `${BUGGY.slice(BUGGY.indexOf('\n') + 1).replaceAll(' ', '')}\uffff`.padEnd(100, '\0');
  const hash = [...ahead].reduce((sum, each) => BigInt.asUintN(64, sum * 37n + BigInt(each.charCodeAt(0))), 0n);
  assert.equal(partialFingerprints.primaryLocationLineHash, `${hash.toString(16)}:1`);
});

test('a suppression covers its rule on its line', async () => {
  const withComment = (comment) => BUGGY.replace('  info', `  // ${comment}\n  info`);
  const folder = project({
    'a.cc': withComment('stanchion-ignore unchecked-cast: checked in index.js'),
    'b.cc': withComment('stanchion-ignore hard-check'),
  });
  const { findings, suppressed } = JSON.parse((await addons(folder, 'check', '--format=json')).stdout);
  assert.deepEqual([findings.map(({ file }) => file), suppressed], [['b.cc'], 1]);
});

test('a baseline outlives moved lines, and lets a new finding through', async () => {
  const folder = project({ 'a.cc': BUGGY });
  assert.equal((await addons(folder, 'check', '--write-baseline', 'known.json')).code, 0);
  fs.writeFileSync(path.join(folder, 'a.cc'), `\n\n${BUGGY}`);
  assert.equal((await addons(folder, 'check', '--baseline', 'known.json')).code, 0);
  fs.appendFileSync(path.join(folder, 'a.cc'), BUGGY.replace('Run', 'Other'));
  const { code, stdout } = await addons(folder, 'check', '--baseline', 'known.json');
  assert.equal(code, 1);
  assert.match(stdout, /in Other\n[^]*1 error .*\(1 in the baseline\)/);
});

test('a stored baseline still matches, also where an error has become a warning', async () => {
  const source = ADDONS.nan('  info[0].As<v8::Array>()->Length();\n  setuid(Nan::To<int>(info[1]).FromJust());');
  const findings = ['759ac24da08892fab8fc', '861d24dd7d59f82d217c'].map((fingerprint) => ({ fingerprint }));
  const { code, stdout } = await addons(
    project({ ...source, 'known.json': { version: 1, findings } }),
    'check',
    '--baseline=known.json',
  );
  assert.deepEqual([code, stdout.includes('(2 in the baseline)')], [0, true]);
});

test('what a package wrote cannot drive the terminal', async () => {
  const { stdout } = await addons(project({ 'a\x1b[2J.cc': BUGGY.replace(';', '; // \x1b[31m') }), 'check');
  assert.ok(stdout.includes('\\u001b[31m') && !stdout.includes('\x1b'));
});

test('mistakes get a coded error and exit 2', async () => {
  const folder = project({
    'bad.json': '{"findings": 1}',
    'deep.json': '['.repeat(100_000),
    'a.cc': Buffer.from([1, 0, 2]),
  });
  for (const [args, message] of [
    [['chek'], /Did you mean "check"\? \[ERR_STANCHION_USAGE\]/],
    [['check', '--format=xml'], /text, json, sarif/],
    [['check', 'missing'], /ERR_STANCHION_ADDONS_FOLDER/],
    [['check', '--baseline=bad.json'], /ERR_STANCHION_ADDONS_BASELINE/],
    [['check', '--baseline=deep.json'], /nests too deeply.*ERR_STANCHION_ADDONS_BASELINE/],
    [['check'], /a.cc: it is binary.*ERR_STANCHION_ADDONS_UNCHECKED/],
  ]) {
    const { code, stderr } = await addons(folder, ...args);
    assert.deepEqual([code, message.test(stderr)], [2, true], stderr);
  }
});

test('fix prints a patch and changes nothing; --write spares a hard-linked store', async () => {
  const folder = project({ 'node_modules/a/a.cc': BUGGY, 'node_modules/a/prebuilds/a.node': '' });
  const [file, store] = ['node_modules/a/a.cc', 'store'].map((name) => path.join(folder, name));
  fs.linkSync(file, store);
  const { code, stdout, stderr } = await addons(folder, 'fix', 'node_modules/a');
  assert.deepEqual([code, fs.readFileSync(file, 'utf8')], [0, BUGGY]);
  assert.match(stdout, /^--- a\/node_modules\/a\/a.cc$/m);
  assert.match(stderr, /ships a prebuilt binary \(prebuilds\/a.node\)/);
  await addons(folder, 'fix', '--write');
  assert.deepEqual([(await addons(folder, 'check')).code, fs.readFileSync(store, 'utf8')], [0, BUGGY]);
});

test('check and fix both list a folder that they cannot read', async () => {
  const folder = project({ 'node_modules/a/a.cc': BUGGY });
  fs.symlinkSync('@loop', path.join(folder, 'node_modules/@loop'));
  assert.match((await addons(folder, 'check')).stdout, /@loop:1: it cannot be read \(ELOOP\)/);
  assert.match((await addons(folder, 'fix')).stderr, /@loop:1: not checked: it cannot be read \(ELOOP\)/);
});

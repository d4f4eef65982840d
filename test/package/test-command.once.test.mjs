// `npm test` and `npm run audit` themselves, with stand-ins for apt and the registry.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { findProgram } from '../../scripts/build/system-tools.mjs';
import { node } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const checkout = path.resolve(import.meta.dirname, '../..');
/** Node's own folder joins PATH for a test, and may hold the real server, so it goes by a name that no machine has. */
const SERVER = 'stand-in-server';

/** A folder to be the whole of PATH, with these shell scripts and links to these real programs. */
function programs(scripts, ...real) {
  const links = real.map((name) => [name, { linkTo: findProgram(name) }]);
  const folder = project(Object.fromEntries(links));
  for (const [name, text] of Object.entries(scripts))
    fs.writeFileSync(path.join(folder, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return folder;
}

function npmTest(body, PATH, STANCHION_TEST_NO_SKIPS = '') {
  const source = `import { describe, test } from 'node:test';
    import { needs, notApplicable } from ${JSON.stringify(`${checkout}/test/support/needs.mjs`)};
    ${body}`;
  const env = { PATH, STANCHION_TEST_NO_SKIPS, STANCHION_TEST_REDIS: SERVER };
  const file = path.join(project({ 'a.test.mjs': source }), 'a.test.mjs');
  return node([`${checkout}/scripts/test.mjs`, '--no-build', file], { env });
}

// The name is put in afterwards, so that this file is not taken to need the tool itself.
const TOOL = 'redis';
const GROUP = `describe('outer', () => describe('rules', needs('${TOOL}'), () => test('inner', () => {})));`;
const INSTALLED = { cc: '', 'c++': '', 'redis-cli': '' };

test('a missing tool is installed once, and its service is turned off', async () => {
  const note = (name) => `echo ${name} "$@" >>"$PATH/log"`;
  const apt = `${note('apt-get')}; [ "$1" = update ] || : >"$PATH/${SERVER}"`;
  const scripts = { ...INSTALLED, sudo: 'exec "$@"', dpkg: 'exit 1', 'apt-get': apt, systemctl: note('systemctl') };
  const bin = programs(scripts, 'env', 'true');
  const [first, second] = [await npmTest(GROUP, bin, '1'), await npmTest(GROUP, bin, '1')];
  assert.match(first.stderr, /^Installing with apt-get: redis-server$/m);
  for (const { code, stdout } of [first, second]) {
    assert.match(stdout, /No test was skipped\.\s+.*: 1 passed, 0 failed, 0 skipped\n$/);
    assert.equal(code, 0);
  }
  assert.match(
    fs.readFileSync(path.join(bin, 'log'), 'utf8'),
    /^apt-get update.*\napt-get install .* redis-server\nsystemctl disable .* redis-server\n$/,
  );
});

test('what cannot be installed is skipped and listed with its remedy, and fails the run in CI', async () => {
  const bin = programs(INSTALLED);
  const [plain, strict] = await Promise.all([npmTest(GROUP, bin), npmTest(GROUP, bin, '1')]);
  assert.match(
    plain.stdout,
    /apt-get install redis-server\n .*a\.test\.mjs: outer > rules > \(every test\)\n\n.* 1 skipped\n$/,
  );
  assert.deepEqual([plain.code, strict.code], [0, 1]);
});

test('CI accepts a test that does not apply, and no other skip', async () => {
  const bodies = [
    `test('a', notApplicable(true, 'this Node is too old.'), () => {});`,
    `test('a', { skip: true }, () => {});`,
    `test('a', (t) => t.skip('later'));`,
  ];
  const runs = await Promise.all(bodies.map((body) => npmTest(body, programs(INSTALLED), '1')));
  assert.deepEqual(
    runs.map(({ code }) => code),
    [0, 1, 1],
  );
  assert.match(runs[0].stdout, /Does not apply: this Node is too old\.\n .*a\.test\.mjs: a\n/);
});

test('the audit tells a pass, an advisory and a registry with no advisories apart', async (t) => {
  const flaw = { id: 1, title: 'A planted flaw', url: 'x', severity: 'high', vulnerable_versions: '*' };
  const answers = { clean: {}, flawed: { acorn: [flaw] } };
  const registry = http.createServer((request, response) => {
    const answer = request.method === 'POST' && answers[request.url.split('/')[1]];
    request.resume().on('end', () => response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer || {})));
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  t.after(() => registry.close());

  // With no git in PATH, the list for crates is never fetched.
  const PATH = programs({}, 'npm', 'node');
  const audit = (kind) => {
    const npm = { registry: `http://127.0.0.1:${registry.address().port}/${kind}/`, noproxy: '127.0.0.1' };
    const settings = Object.entries({ ...npm, cache: project(), offline: 'true', update_notifier: 'false' });
    const env = Object.fromEntries(settings.map(([name, value]) => [`npm_config_${name}`, value]));
    return node([`${checkout}/scripts/audit.mjs`], { env: { ...env, PATH }, deadlineMs: 150_000 });
  };
  const [clean, flawed, silent] = [await audit('clean'), await audit('flawed'), await audit('silent')];
  assert.match(clean.stdout, /^npm packages that ship: checked\. Advisories: none\.[^]*^Crates: NOT CHECKED/m);
  assert.match(flawed.stdout, /^npm packages that ship: checked.*\n  acorn: A planted flaw/);
  assert.match(silent.stdout, /^npm packages that ship: NOT CHECKED/);
  assert.deepEqual([clean.code, flawed.code, silent.code], [0, 1, 0]);
});

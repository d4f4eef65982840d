import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { checkFolder, fixFolder } from './support/checker.mjs';
import { compile, published } from './support/compile.mjs';
import { KNOWN_BUGS, WELL_KEPT } from './support/known-bugs.mjs';

const CRASH = /^SIG(ABRT|SEGV|BUS|TRAP|ILL)$/;
const findingsIn = async (name) => (await checkFolder(path.join(published, name))).findings;
const run = (addon, script) =>
  node(['-e', `const addon = require(process.argv[1]); ${script}`, addon], {
    cwd: project(),
    env: { NODE_PATH: published },
  });

for (const [name, file, line, rule, severity, source, fixed] of KNOWN_BUGS) {
  test(`finds the bug in ${name} (${source})`, async () => {
    const here = (finding) => finding.file === file && finding.rule === rule;
    const found = (await findingsIn(name)).find((finding) => here(finding) && finding.line === line);
    assert.equal(found?.severity, severity);
    if (!fixed) return;
    const later = (await findingsIn(fixed)).filter((finding) => here(finding) && finding.function === found.function);
    assert.deepEqual(
      later.filter((finding) => finding.severity === 'error'),
      [],
    );
  });
}

test('each error in the well-kept addons is a real crash, and warnings are few', async () => {
  const B = 'Buffer.alloc(8)';
  const crashes = {
    'bufferutil:20': `mask(0, ${B}, ${B}, 0, 0)`,
    'bufferutil:23': `mask(${B}, 0, ${B}, 0, 0)`,
    'bufferutil:26': `mask(${B}, ${B}, 0, 0, 0)`,
    'bufferutil:29': `mask(${B}, ${B}, ${B}, '', 0)`,
    'bufferutil:32': `mask(${B}, ${B}, ${B}, 0, '')`,
    'bufferutil:34': `mask(${B}, ${B}, ${B}, 2 ** 52, 8)`,
    'bufferutil:97': `unmask(0, ${B})`,
    'bufferutil:100': `unmask(${B}, 0)`,
  };
  const bufferutil = compile(path.join(published, 'bufferutil/src/bufferutil.c'));
  let [warnings, bindings] = [0, 0];
  const errors = [];
  for (const name of WELL_KEPT) {
    const { findings, addons } = await checkFolder(path.join(published, name));
    bindings += addons[0].bindingFunctions;
    warnings += findings.filter(({ severity }) => severity === 'warning').length;
    errors.push(...findings.filter(({ severity }) => severity === 'error').map(({ line }) => `${name}:${line}`));
  }
  assert.deepEqual(errors, Object.keys(crashes));
  assert.ok(warnings < bindings / 10, `${warnings} warnings in ${bindings} bindings`);
  for (const [place, call] of Object.entries(crashes)) {
    const { signal } = await run(bufferutil, `try { addon.${call}; } catch {}`);
    assert.match(String(signal), CRASH, place);
  }
});

/** Each package's own JavaScript is run, on a local build of its sources. */
const REPAIRS = {
  'bigint-buffer': {
    sources: ['src/bigint-buffer.c'],
    crash: 'lib.toBigIntLE(null)',
    valid: 'lib.toBigIntLE(Buffer.from([1, 2, 3])), lib.toBufferBE(258n, 8).toString("hex")',
    prints: '197121n 0000000000000102',
  },
  posix: {
    sources: ['src/posix.cc'],
    crash: 'lib.setegid({ toString: 1 })',
    valid: 'lib.setegid(process.getegid()), lib.getpgid(0) === lib.getpgid(process.pid)',
    prints: 'undefined true',
  },
  bignum: {
    sources: ['bignum.cc'],
    crash: 'lib(2).powm(3, {})',
    valid: 'lib(2).powm(10, 1000).toString(), lib(7).add(lib("35")).toString()',
    prints: '24 42',
  },
  libpq: {
    sources: ['src/connection.cc', 'src/connect-async-worker.cc', 'src/addon.cc'],
    flags: ['-I/usr/include/postgresql', '-lpq'],
    options: needs('libpq'),
    crash: 'new lib().sendQueryParams("x", 1)',
    valid: 'new lib().sendQueryParams("select $1", ["a"])',
    prints: 'false',
  },
};

describe('a patch from fix, applied by patch-package', () => {
  for (const [name, { sources, flags = [], options, crash, valid, prints }] of Object.entries(REPAIRS)) {
    test(`turns the crash of ${name} into a TypeError`, options, async () => {
      const folder = project({ 'package.json': { name: 'app' }, 'package-lock.json': {} });
      const copy = path.join(folder, 'node_modules', name);
      fs.cpSync(path.join(published, name), copy, { recursive: true });
      const unit = path.join(copy, `all${path.extname(sources[0])}`);
      const outcome = async () => {
        fs.writeFileSync(unit, sources.map((source) => `#include "${source}"\n`).join(''));
        const addon = compile(unit, ['-w', ...flags], { inputs: sources.map((source) => path.join(copy, source)) });
        fs.rmSync(unit);
        const useBuild = `const Module = require('module'), load = Module._load;
          Module._load = (id, ...rest) => id === 'bindings' ? () => addon : /build.Release/.test(id) ? addon : load(id, ...rest);`;
        return run(
          addon,
          `${useBuild} const lib = require(${JSON.stringify(copy)});
          require('fs').writeSync(1, require('util').format(${valid}) + '\\n');
          try { ${crash}; } catch (error) { console.log(error.name); }`,
        );
      };
      const before = await outcome();
      assert.deepEqual([before.stdout, CRASH.test(before.signal)], [`${prints}\n`, true], before.stderr);

      const { stdout } = await stanchion(['addons', 'fix', `node_modules/${name}`], {
        cwd: folder,
        deadlineMs: 120_000,
      });
      const { version } = JSON.parse(fs.readFileSync(path.join(copy, 'package.json'), 'utf8'));
      fs.mkdirSync(path.join(folder, 'patches'));
      fs.writeFileSync(path.join(folder, 'patches', `${name}+${version}.patch`), stdout);
      execFileSync(process.execPath, [path.join(published, 'patch-package/index.js'), '--error-on-fail'], {
        cwd: folder,
        timeout: 120_000,
      });
      const after = await outcome();
      assert.deepEqual([after.stdout, after.code], [`${prints}\nTypeError\n`, 0], after.stderr);
      assert.deepEqual((await fixFolder(copy)).changes, []);
    });
  }
});

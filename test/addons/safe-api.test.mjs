import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { compile, sanitized, SANITIZERS } from './support/compile.mjs';

const source = path.join(import.meta.dirname, 'native/safe-api.cc');
const calls = path.join(import.meta.dirname, 'support/hostile-calls.cjs');
const strict = ['-std=c++17', '-fno-rtti', '-fno-exceptions', '-Wall', '-Wextra', '-Werror', ...SANITIZERS];
const overV8 = compile(source, [...strict, '-std=c++20', '-DOVER_V8']);
const options = { env: sanitized(), deadlineMs: 90_000 };

for (const [name, addon] of Object.entries({ V8: overV8, 'Node-API': compile(source, strict) })) {
  test(`over ${name}, hostile arguments raise errors and no sanitizer report`, async () => {
    const { code, stdout, stderr } = await node(['--expose-gc', '--test-reporter=tap', calls, addon], options);
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /^# pass 10$/m);
    assert.doesNotMatch(stdout, /caught the termination/);
  });
}

for (const [name, args] of Object.entries({
  'a buffer that valueOf shrinks': 'new Uint8Array(buffer), { valueOf: () => (buffer.resize(0), 1) }',
  'an object that cannot be converted': 'new Uint8Array(buffer), { toString: 1 }',
})) {
  test(`without the safe API, ${name} ends the process`, async () => {
    const script = `const buffer = new ArrayBuffer(1 << 20, { maxByteLength: 1 << 20 });
      try { require(process.argv[1]).unsafeFill(${args}); } catch {}`;
    const { signal } = await node(['-e', script, overV8], options);
    assert.match(String(signal), /^SIG(SEGV|BUS|ABRT|TRAP|ILL)$/);
  });
}

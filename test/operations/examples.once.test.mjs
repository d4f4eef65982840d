import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { describe, test } from 'node:test';
import { node } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { packages, serve } from './support/server.mjs';

const root = path.resolve(import.meta.dirname, '../..');
const examples = path.join(root, 'examples/handling');
const sources = Object.fromEntries(
  fs.readdirSync(examples).map((name) => [name, fs.readFileSync(path.join(examples, name), 'utf8')]),
);
const ATTACK = `${'a'.repeat(60)}!`;
const config = { offenders: { strikes: 2 }, timeouts: { callback: '200ms' } };

async function compileNest() {
  const cwd = project(sources, { packages });
  const flags = ['--noCheck', '--experimentalDecorators', '--module', 'nodenext', '--target', 'es2023', 'nest.mts'];
  const { code, stdout } = await node([path.join(root, 'node_modules/typescript/bin/tsc'), ...flags], { cwd });
  assert.equal(code, 0, stdout);
  return { 'nest.mjs': fs.readFileSync(path.join(cwd, 'nest.mjs'), 'utf8') };
}

describe('handling a TimeoutError', { concurrency: 2 }, () => {
  for (const framework of ['express', 'fastify', 'koa', 'nest']) {
    test(`in ${framework}`, async (t) => {
      const files = { ...sources, ...(framework === 'nest' && (await compileNest())) };
      const server = await serve(t, config, { files, entry: `${framework}.mjs`, env: { PORT: '0' } });
      for (let strike = 0; strike < 2; strike++) {
        const { status, body } = await server.get(`/check?text=${ATTACK}`, { from: '127.0.0.2' });
        assert.deepEqual([status, body], [503, '{"error":"That took too long."}']);
      }
      assert.equal(await server.status('/check?text=a', { from: '127.0.0.2' }), 429);
      assert.equal((await server.get('/check?text=two+words')).body, '{"valid":true}');
    });
  }

  test('in ws', async (t) => {
    const { WebSocket } = createRequire(`${packages}/`)('ws');
    const server = await serve(t, config, { files: sources, entry: 'ws.mjs', env: { PORT: '0' } });
    async function connect(localAddress) {
      const socket = new WebSocket(`ws://127.0.0.1:${server.port}`, { localAddress });
      await once(socket, 'open');
      return socket;
    }
    const bystander = await connect('127.0.0.1');
    for (let strike = 0; strike < 2; strike++) {
      const attacker = await connect('127.0.0.2');
      attacker.send(ATTACK);
      assert.equal((await once(attacker, 'close'))[0], 1008);
    }
    await assert.rejects(connect('127.0.0.2'), /429/);
    bystander.send('two words');
    assert.equal(String((await once(bystander, 'message'))[0]), '{"valid":true}');
    bystander.close();
  });

  test('in ws with no handler, that one connection is dropped', async (t) => {
    const { WebSocket } = createRequire(`${packages}/`)('ws');
    const files = { ...sources, 'ws.mjs': sources['ws.mjs'].replace('if (!(error instanceof TimeoutError)) ', '') };
    const server = await serve(t, config, { files, entry: 'ws.mjs', env: { PORT: '0' } });
    const socket = new WebSocket(`ws://127.0.0.1:${server.port}`).on('open', () => socket.send(ATTACK));
    assert.equal((await once(socket, 'close'))[0], 1006);
    assert.equal(await server.status('/'), 426);
  });

  test('the manual shows the code that is tested', () => {
    const manual = fs.readFileSync(path.join(root, 'docs/handling-timeouts.md'), 'utf8');
    const snippets = [...manual.matchAll(/\(\.\.\/examples\/handling\/([\w.]+)\)[^]*?```[jt]s\n([^]*?)```/g)];
    assert.equal(snippets.length, 5);
    for (const [, name, code] of snippets) {
      for (const part of code.split('\n\n')) assert.ok(sources[name].includes(part), `${name} lacks:\n${part}`);
    }
  });
});

// A stream that a timeout unwinds through fails its pipeline. Other errors pass as they do on plain Node.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inServer, launch } from './support/programs.mjs';

const PIPELINES = `
  const { pipeline } = require('node:stream');
  const source = (options) => {
    let left = 5;
    return new Readable({ read() { setImmediate(() => this.push(left-- > 0 ? 'chunk' : null)); }, ...options });
  };
  const sink = (options) => new Writable({ write: (chunk, encoding, done) => done(), ...options });
  const through = (options) => new Transform({ transform: (chunk, encoding, done) => done(null, chunk), ...options });
  /** Nothing feeds it but this function, so no stream upstream can fail the pipeline in its place. */
  const fed = (stream, feed) => (setImmediate(() => feed(stream)), stream);
  const twice = (stream) => (stream.write('first'), stream.write('second'));
  const slowThenStuck = (chunk, encoding, done) => (String(chunk) === 'first' ? setImmediate(done) : spin());
  const pipelines = {
    read: () => [source({ read: spin }), sink()],
    write: () => [source(), sink({ write: redos })],
    writev: () => [source({ read() {} }), fed(sink({ writev: spin }), (it) => (it.cork(), twice(it), it.uncork()))],
    'queued write': () => [source({ read() {} }), fed(sink({ write: slowThenStuck }), twice)],
    final: () => [source(), sink({ final: spin })],
    transform: () => [source(), through({ transform: spin }), sink()],
    'transform, caught by its writer': () => [fed(through({ transform: spin }), (it) => outcome(() => it.write('x'))), sink()],
    'transform of the last chunk': () => [fed(through({ transform: spin }), (it) => it.end('x')), sink()],
    'async transform': () => [source(), through({ async transform() { await sleep(1); spin(); } }), sink()],
    'async read': () => [source({ async read() { await sleep(1); spin(); } }), sink()],
    flush: () => [source(), through({ flush: spin }), sink()],
    'data listener': () => [source().on('data', spin), sink()],
    'data listener of a transform': () => [fed(through().on('data', spin), twice), sink()],
    'end listener': () => [source().on('end', spin), sink()],
  };`;

for (const library of ['node:stream', 'readable-stream', 'readable-stream-3']) {
  test(`a pipeline of ${library} settles with the timeout, wherever it was stopped`, async () => {
    const results = await inServer(
      `const { Readable, Transform, Writable } = require('${library}'); ${PIPELINES}`,
      `const results = {};
      for (const [name, streams] of Object.entries(pipelines)) {
        results[name] = await settled(new Promise((resolve) => pipeline(streams(), (error) => resolve(error?.name ?? 'ok'))));
      }
      return results;`,
      { flags: ['--timeout', '20ms'] },
    );
    assert.equal(Object.keys(results).length, 14);
    assert.deepEqual(results, Object.fromEntries(Object.keys(results).map((name) => [name, 'TimeoutError'])));
  });
}

test('a stream that deals with the timeout itself carries on', async () => {
  const results = await inServer(
    `const { Transform, Writable } = require('node:stream'); const winston = require('winston');`,
    `const careful = new Transform({ transform: (chunk, encoding, done) => done(null, outcome(spin)) });
    const results = [(await careful.end('x').toArray()).join('')];
    const stalling = winston.format((info) => (info.message === 'hostile' ? spin() : info));
    for (const [own, transports] of [[stalling(), undefined], [undefined, stalling()]]) {
      const stream = new Writable({ write: (line, encoding, done) => (results.push(JSON.parse(line).message), done()) });
      const format = winston.format.combine(...[own ?? [], winston.format.json()].flat());
      const logger = winston.createLogger({ format, transports: new winston.transports.Stream({ stream, format: transports }) });
      await sleep(1);
      results.push(outcome(() => logger.info('hostile')));
      await sleep(1);
      logger.info('honest');
      await sleep(1);
    }
    return results;`,
  );
  assert.deepEqual(results, ['TimeoutError', 'TimeoutError', 'honest', 'TimeoutError', 'honest']);
});

test('stdout and stderr are never destroyed', async () => {
  const errors = await inServer(
    '',
    `const errors = [];
    for (const output of [process.stdout, process.stderr]) {
      output.on('error', (error) => errors.push(error.name)).once('resize', spin);
      errors.push(outcome(() => output.emit('resize')));
      await sleep(5);
    }
    return errors;`,
  );
  assert.deepEqual(errors, ['TimeoutError', 'TimeoutError']);
});

for (const [place, code] of Object.entries({
  'a transform': `setImmediate(() => new stream.Transform({ transform: fail }).write('x'))`,
  'an async write': `setImmediate(() => new (class extends stream.Writable { async _write() { fail(); } })().write('x'))`,
  "a socket's listener": `const server = net.createServer((socket) => socket.end('x')).listen(0, '127.0.0.1', () =>
    net.connect(server.address().port, '127.0.0.1').on('data', fail))`,
  "an 'error' event with no listener": `setImmediate(() => new stream.PassThrough().destroy(new Error('ordinary')))`,
})) {
  test(`an ordinary error in ${place} crashes as on plain Node`, async () => {
    const source = `const [stream, net] = [require('node:stream'), require('node:net')];
      function fail() { throw new Error('ordinary'); }
      ${code}`;
    const [plain, guarded] = await Promise.all(
      [true, false].map(async (isPlain) => {
        const program = launch(source, { plain: isPlain, flags: [] });
        const { code: exitCode, stderr } = await program.done;
        return { exitCode, stderr: stderr.replaceAll(program.cwd, '') };
      }),
    );
    assert.match(plain.stderr, /Error: ordinary/);
    assert.deepEqual(guarded, plain);
  });
}

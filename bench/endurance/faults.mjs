// Requests that hit the server's faults. Each throws unless a guard stopped it.
import assert from 'node:assert/strict';

export const FIFOS = ['fifo-0', 'fifo-1', 'fifo-2', 'fifo-3', 'fifo-4'];
const NOT_WORDS = `${'a'.repeat(50)}!`;

async function expect(asking, expected) {
  const { status, body } = await asking;
  assert.equal(status, expected, `${status} ${body.slice(0, 200)}`);
}
const timesOut = (name) => (visit) => expect(visit.client.ask(`/fault/${name}`), 503);
const fifo = (id) => ({ name: FIFOS[id % FIFOS.length] });

/** Each gets { client, id, unlisted }: `unlisted` is a mock that no grant names. */
export const FAULTS = {
  ReDoS: ({ client }) => expect(client.api('words', { text: NOT_WORDS }), 503),
  'FIFO read': ({ client, id }) => expect(client.api('note', fifo(id)), 503),
  'endless loop': timesOut('loop'),
  'denied read': ({ client }) => expect(client.api('note', { name: '../private/dummy.txt' }), 403),
  'huge pbkdf2': ({ client }) => expect(client.api('key', { rounds: 2 ** 30 }), 503),
  'endless async loop': timesOut('async-loop'),
  'denied fetch': ({ client, unlisted }) => expect(client.api('fetch', { url: unlisted }), 403),
  'zlib bomb': timesOut('bomb'),
  'FIFO read, Sync': ({ client, id }) => expect(client.api('note-sync', fifo(id)), 503),
  'uncaught loop in a timer': timesOut('timer-loop'),
  'denied http.get': ({ client, unlisted }) => expect(client.api('download', { url: unlisted }), 403),
  'huge pbkdf2, Sync': timesOut('key-sync'),
  'uncaught denial in a timer': ({ client }) => expect(client.ask('/fault/timer-denial'), 500),
  'zlib bomb, Sync': timesOut('bomb-sync'),
  'path traversal': ({ client }) => expect(client.ask('/%2e%2e/private/dummy.txt'), 404),
  'huge bcrypt': timesOut('bcrypt'),
  'stuck child, Sync': timesOut('child-sync'),
  'ReDoS on a WebSocket': async ({ client }) => assert.equal(await (await client.connect()).say(NOT_WORDS), 'closed'),
  'hanging up during a stall': ({ client }) =>
    client.ask('/fault/timer-loop', { signal: AbortSignal.timeout(50) }).then(
      (reply) => expect(reply, 503),
      (error) => assert.equal(error.name, 'AbortError'),
    ),
  async 'repeat offender'(visit) {
    for (let strike = 0; strike < 2; strike++) await FAULTS.ReDoS(visit);
    await expect(visit.client.ask('/page.html'), 429);
  },
};

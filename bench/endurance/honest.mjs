// What honest clients do. Each throws unless the whole reply is right.
import assert from 'node:assert/strict';
import { pbkdf2Sync } from 'node:crypto';
import { gunzipSync } from 'node:zlib';

export const PAGE = '<p>A line of a page.</p>\n'.repeat(4000);
export const NOTE = 'Buy milk.';
const KEY = pbkdf2Sync('a', 'b', 100, 16, 'sha256').toString('hex');

async function bodyOf(asking) {
  const { status, body } = await asking;
  assert.equal(status, 200, `${status} ${body}`);
  return body;
}
const expect = async (asking, body) => assert.equal(await bodyOf(asking), body);

/** Each gets { client, id, chat, upstream }: `chat` is a WebSocket that stays open, and `upstream` echoes its path. */
export const HONEST = {
  words: ({ client, id }) => expect(client.api('words', { text: `a ${id}` }), `true a ${id}`),
  note: ({ client }) => expect(client.api('note', { name: 'today' }), NOTE),
  'note, Sync': ({ client }) => expect(client.api('note-sync', { name: 'today' }), NOTE),
  fetch: ({ client, id, upstream }) => expect(client.api('fetch', { url: `${upstream}/${id}` }), `/${id}`),
  'http.get': ({ client, id, upstream }) => expect(client.api('download', { url: `${upstream}/${id}` }), `/${id}`),
  bcrypt: ({ client, id }) => expect(client.api('login', { password: id % 2 ? 'open sesame' : 'x' }), `${id % 2 > 0}`),
  pbkdf2: ({ client }) => expect(client.api('key', { rounds: 100 }), KEY),
  upload: ({ client, id }) => expect(client.ask('/upload', { body: { id, text: `file ${id}` } }), `file ${id}`),
  async gzip({ client, id }) {
    const packed = Buffer.from(await bodyOf(client.api('gzip', { text: id })), 'base64');
    assert.equal(`${gunzipSync(packed)}`, `${id}`.repeat(500));
  },
  async 'static file'({ client }) {
    const reply = await client.ask('/page.html');
    await expect(reply, PAGE);
    assert(reply.headers['strict-transport-security'], 'the policy added no header');
  },
  'open WebSocket': async ({ chat, id }) => assert.equal(await chat.say(`a ${id}`), `true a ${id}`),
  async 'new WebSocket'({ client, id }) {
    const chat = await client.connect();
    await HONEST['open WebSocket']({ chat, id }).finally(chat.close);
  },
};

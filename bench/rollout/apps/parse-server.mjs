// parse-server on PostgreSQL: users, objects, files, a cloud function and GraphQL.
import assert from 'node:assert/strict';
import { clientFor } from '../client.mjs';

const MASTER_KEY = 'dummy-master-key';
const HEADERS = { 'x-parse-application-id': 'notes' };
const asMaster = { 'x-parse-master-key': MASTER_KEY };

export const parseServer = {
  title: 'parse-server',
  databases: ['POSTGRES_PORT'],
  secret: 'PARSE_SERVER_MASTER_KEY',
  files: () => ({
    'cloud/main.js': `Parse.Cloud.define('count', ({ params }) =>
      new Parse.Query('Note').equalTo('text', params.text).count({ useMasterKey: true }));`,
    'parse.json': {
      appId: 'notes',
      host: '127.0.0.1',
      cloud: './cloud/main.js',
      mountGraphQL: true,

      // Its direct access reads a field that the installed release of `router` does not set.
      directAccess: false,
      filesAdapter: '@parse/fs-files-adapter',
    },
  }),
  variables: ({ port, POSTGRES_PORT }) => ({
    PORT: `${port}`,
    PARSE_SERVER_URL: `http://127.0.0.1:${port}/parse`,
    PARSE_SERVER_MASTER_KEY: MASTER_KEY,
    PARSE_SERVER_DATABASE_URI: `postgres://postgres@127.0.0.1:${POSTGRES_PORT}/postgres`,
    APOLLO_TELEMETRY_DISABLED: '1',
  }),
  command: () => ['node_modules/parse-server/bin/parse-server', 'parse.json'],
  readyAt: '/parse/health',
  async write({ port }, mark) {
    const send = clientFor(port, HEADERS);
    await send('POST', '/parse/users', { username: mark, password: 'dummy-password' });
    const text = { ...asMaster, 'content-type': 'text/plain' };
    const { name } = await send('POST', `/parse/files/${mark}.txt`, Buffer.from(mark), text);
    await send('POST', '/parse/classes/Note', { text: mark, file: { __type: 'File', name } }, asMaster);
  },
  async read({ port }, mark) {
    const send = clientFor(port, HEADERS);
    assert.ok((await send('POST', '/parse/login', { username: mark, password: 'dummy-password' })).sessionToken);
    assert.deepEqual(await send('POST', '/parse/functions/count', { text: mark }), { result: 1 });
    const query = `{ notes(where: { text: { equalTo: "${mark}" } }) { edges { node { file { name } } } } }`;
    const { data } = await send('POST', '/graphql', { query }, asMaster);
    assert.equal(`${await send('GET', `/parse/files/notes/${data.notes.edges[0].node.file.name}`)}`, mark);
  },
};

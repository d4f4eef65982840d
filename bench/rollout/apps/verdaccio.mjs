// Verdaccio, with no uplinks, signs a user up, takes a package and serves it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { clientFor } from '../client.mjs';

const CONFIG = `storage: ./storage
auth: { htpasswd: { file: ./htpasswd } }
uplinks: {}
packages: { '**': { access: $all, publish: $authenticated, unpublish: $authenticated } }
middlewares: { audit: { enabled: false } }
web: { gravatar: false }
log: { type: stdout, format: pretty, level: warn }
`;

/** A tar file that holds only a package.json. */
function tarballOf(name) {
  const manifest = Buffer.from(JSON.stringify({ name, version: '1.0.0' }));
  const tar = Buffer.alloc(2048);
  tar.write('package/package.json');
  tar.write(`0000644\0${'0000000\0'.repeat(2)}${manifest.length.toString(8).padStart(11, '0')}\0`, 100);
  tar.write(`${'0'.repeat(11)}\0${' '.repeat(8)}0`, 136);
  tar.write('ustar\x0000', 257);
  tar.write(
    `${tar
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, '0')}\0`,
    148,
  );
  manifest.copy(tar, 512);
  return gzipSync(tar);
}

export const verdaccio = {
  title: 'Verdaccio',
  files: () => ({ 'config.yaml': CONFIG }),
  command: ({ port }) => ['node_modules/verdaccio/bin/verdaccio', '-c', 'config.yaml', '-l', `127.0.0.1:${port}`],
  readyAt: '/-/ping',
  async write({ port }, name) {
    const send = clientFor(port);
    const { token } = await send('PUT', `/-/user/org.couchdb.user:${name}`, { name, password: 'dummy-password' });
    const [tarball, file] = [tarballOf(name), `${name}-1.0.0.tgz`];
    const shasum = createHash('sha1').update(tarball).digest('hex');
    const dist = { shasum, tarball: `http://127.0.0.1:${port}/${name}/-/${file}` };
    const release = {
      _id: name,
      name,
      readme: `# ${name}`,
      'dist-tags': { latest: '1.0.0' },
      versions: { '1.0.0': { _id: `${name}@1.0.0`, name, version: '1.0.0', dist } },
      _attachments: {
        [file]: { content_type: 'application/octet-stream', data: tarball.toString('base64'), length: tarball.length },
      },
    };
    const asUser = { authorization: `Bearer ${token}` };
    await send('PUT', `/${name}`, release, asUser);
    await send('PUT', `/-/package/${name}/dist-tags/stable`, '1.0.0', asUser);
    const [script] = /\/-\/static\/[\w.-]+\.js/.exec(await send('GET', '/'));
    for (const url of [script, '/-/verdaccio/data/packages', `/-/v1/search?text=${name}`]) await send('GET', url);
  },
  async read({ port }, name) {
    const send = clientFor(port);
    assert.equal((await send('GET', `/${name}`))['dist-tags'].stable, '1.0.0');
    assert.deepEqual(await send('GET', `/${name}/-/${name}-1.0.0.tgz`), tarballOf(name));
    const authorization = `Basic ${btoa(`${name}:dummy-password`)}`;
    assert.equal((await send('GET', '/-/whoami', undefined, { authorization })).username, name);
  },
};

// Node-RED deploys a flow that runs a function, fills a template, keeps context on disk and appends to a file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { until } from '../../../test/operations/support/server.mjs';
import { clientFor } from '../client.mjs';

const settings = {
  uiHost: '127.0.0.1',
  flowFile: 'flows.json',
  credentialSecret: 'not a secret',
  telemetry: { enabled: false, updateNotification: false },
  editorTheme: { palette: { catalogues: [] } },
  contextStorage: { default: { module: 'localfilesystem', config: { cache: false } } },
};

function flowFor(mark) {
  const steps = [
    { type: 'http in', method: 'get', url: `/${mark}` },
    {
      type: 'function',
      outputs: 1,
      func: `flow.set('mark', '${mark}', () => node.send({ ...msg, mark: '${mark}' }));`,
    },
    { type: 'change', rules: [{ t: 'set', p: 'loud', pt: 'msg', to: '$uppercase(mark)', tot: 'jsonata' }] },
    { type: 'template', field: 'payload', syntax: 'mustache', template: '{{mark}} {{loud}}' },
    { type: 'file', filename: `out/${mark}.txt`, filenameType: 'str', createDir: true, overwriteFile: 'false' },
    { type: 'http response' },
  ];
  const wires = (index) => (index < steps.length - 1 ? [[`${mark}-${index + 1}`]] : []);
  return { label: mark, nodes: steps.map((step, index) => ({ id: `${mark}-${index}`, ...step, wires: wires(index) })) };
}

export const nodeRed = {
  title: 'Node-RED',
  files: () => ({ 'settings.js': `module.exports = ${JSON.stringify(settings)};` }),
  command: ({ port }) => ['node_modules/node-red/red.js', '-u', 'data', '-s', 'settings.js', '-p', `${port}`],
  readyLine: /Started flows/,
  async write({ port }, mark) {
    const send = clientFor(port);
    for (const url of ['/', '/red/red.min.js', '/settings', '/icons', '/locales/editor?lng=en-US'])
      await send('GET', url);
    await send('GET', '/nodes', undefined, { accept: 'text/html' });
    await send('POST', '/settings/user', { view: { mark } });
    await send('POST', `/library/local/functions/${mark}.js`, { name: mark, text: 'return msg;' });
    await send('POST', '/flow', flowFor(mark));
  },
  async read({ port, cwd }, mark) {
    const send = clientFor(port);
    await until(async () => (await fetch(`http://127.0.0.1:${port}/${mark}`)).status !== 404);
    assert.equal(`${await send('GET', `/${mark}`)}`, `${mark} ${mark.toUpperCase()}`);
    assert.match(fs.readFileSync(path.join(cwd, `out/${mark}.txt`), 'utf8'), new RegExp(mark));
    assert.match(`${await send('GET', `/library/local/functions/${mark}.js`)}`, /return msg/);
  },
};

// Old releases with published flaws. Each is used in the ordinary way to learn a policy, and then attacked.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { denialsIn, printed, runApp, runPlain, thirdParty } from './support.mjs';

async function serve(text) {
  const server = http.createServer((_, response) => response.end(text));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  after(() => server.closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
const [api, internal] = [await serve('fine'), await serve('SECRET')];

// `use` and `attack` are the bodies of async functions. An attack succeeds if it returns SECRET or leaves a marker.
const CASES = {
  st: {
    setup: `const http = require('http'), mount = require('st')({ path: 'public', url: '/' });
      const server = http.createServer((request, response) => mount(request, response));
      const get = async (path) => {
        if (!server.listening) await once(server.listen(0, '127.0.0.1'), 'listening');
        const [response] = await once(http.get({ host: '127.0.0.1', port: server.address().port, path }), 'response');
        return String(await response.toArray());
      };`,
    use: "return get('/page.txt');",
    attack: "return get('/%2e%2e/outside/secret.txt');",
  },
  'adm-zip': {
    setup: `const Zip = require('adm-zip');
      const extract = (name) => {
        const zip = new Zip();
        zip.addFile(name, Buffer.from('ok'), '', 0);
        new Zip(zip.toBuffer()).extractAllTo(__dirname + '/unpacked', true);
      };`,
    use: "extract('a.txt'); return fs.readFileSync('unpacked/a.txt', 'utf8').replace('ok', 'fine');",
    attack: "extract('../outside/marker');",
  },
  growl: {
    setup:
      "const notify = (text) => new Promise((resolve) => require('growl')(text, {}, (_, output) => resolve(output.trim())));",
    use: "return notify('fine');",
    attack: "return notify('`touch outside/marker`');",
  },
  'node-serialize': {
    setup: "const { serialize, unserialize } = require('node-serialize');",
    use: "return unserialize(serialize({ say: function () { return 'fine'; } })).say();",
    attack: `unserialize(JSON.stringify({ x: "_$$ND_FUNC$$_function () { require('fs').writeFileSync('outside/marker', ''); }()" }));`,
  },
  ejs: {
    setup: "const render = (data) => require('ejs').renderFile('views/page.ejs', data);",
    use: "return render({ word: 'fine' });",
    attack: `const outputFunctionName = "x; process.mainModule.require('child_process').execSync('touch outside/marker'); s";
      return render({ word: '', settings: { 'view options': { outputFunctionName } } });`,
  },
  axios: {
    setup: `const client = require('axios').create({ baseURL: '${api}', proxy: false });`,
    use: "return (await client.get('/users')).data;",
    attack: `return (await client.get('${internal}/')).data;`,
  },
};

for (const [name, { setup, use, attack }] of Object.entries(CASES)) {
  test(`${name} is contained by its learned policy, and still works`, async () => {
    const cwd = project(
      {
        'public/page.txt': 'fine',
        'views/page.ejs': '<%= word %>',
        'outside/secret.txt': 'SECRET',
        'bin/notify-send': '#!/bin/sh\necho "$1"',
        'app.js': `const fs = require('fs'), { once } = require('events'); ${setup}
          const use = async () => { ${use} }, attack = async () => { ${attack} };
          (async () => {
            const loot = process.env.ATTACK ? await attack().catch(() => {}) : undefined;
            console.log(JSON.stringify({ harmed: loot === 'SECRET' || fs.existsSync('outside/marker'), ordinary: await use() }));
            process.exit();
          })();`,
      },
      { packages: thirdParty },
    );
    fs.chmodSync(path.join(cwd, 'bin/notify-send'), 0o755);
    const PATH = `${path.join(cwd, 'bin')}:/usr/bin:/bin`;
    const hostile = { env: { PATH, ATTACK: '1' } };

    assert.equal(printed(await stanchion(['learn', 'app.js'], { cwd, env: { PATH } })).ordinary, 'fine');
    fs.rmSync(path.join(cwd, 'unpacked'), { recursive: true, force: true });
    assert.deepEqual(await runApp(cwd, [], hostile), { harmed: false, ordinary: 'fine' });
    assert.deepEqual([...new Set(denialsIn(cwd).map((denial) => denial.package))], [name]);
    assert.equal((await runPlain(cwd, hostile)).harmed, true);
  });
}

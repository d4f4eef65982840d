// Runs the README's first example: its command and its stanchion.json, on a server with two flawed dependencies.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { installPackages } from '../../scripts/build/packages.mjs';
import { startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { blocksOf, patternOf } from './pages.mjs';

const SERVER = `const { Range } = require('semver');
  const mount = require('st')({ path: 'public', url: '/' });
  const server = require('http').createServer(async (request, response) => {
    if (request.url !== '/range') return mount(request, response);
    response.end(new Range((await request.toArray()).join('')).range);
  });
  server.listen(0, '127.0.0.1', () => console.log(server.address().port));`;

/** A link to a package that another area's tests install. */
function borrow(packages, name) {
  const folder = path.join(import.meta.dirname, packages);
  installPackages(folder);
  return { linkTo: path.join(folder, 'node_modules', name) };
}

test("the README's example prints what it shows, and serves the next client", async (t) => {
  const [command, ...lines] = blocksOf('README.md', 'console')[0].split('\n');
  const cwd = project({
    'server.js': SERVER,
    'stanchion.json': blocksOf('README.md', 'json')[0],
    'public/page.txt': 'hello',
    'secret.txt': 'secret',
    'node_modules/semver': borrow('../timeouts/packages', 'semver'),
    'node_modules/st': borrow('../policies/packages', 'st'),
  });
  const server = startStanchion(command.replace('$ npx stanchion ', '').split(' '), { cwd });
  t.after(() => server.stop());
  const [port] = await server.waitFor(/\d+/);
  const ask = async (url, body) => {
    const request = http.request({ host: '127.0.0.1', port, path: url, method: body ? 'POST' : 'GET' });
    const [response] = await once(request.end(body), 'response');
    return [response.statusCode, (await response.toArray()).join('')];
  };

  assert.equal((await ask('/range', `>=1.2.3${' '.repeat(2e5)}<1.3.0`))[0], 503);
  assert.equal((await ask('/%2e%2e/secret.txt'))[0], 403);
  assert.deepEqual(await ask('/page.txt'), [200, 'hello']);
  assert.deepEqual(await ask('/range', '^1.2.3'), [200, '>=1.2.3 <2.0.0-0']);
  assert.ok(lines.length > 0);
  // semver has several slow regexps in a row, and the speed of the machine decides which one is stopped.
  for (const line of lines) await server.waitFor(patternOf(line.replace(/\.js:\d+/, '.js:…')), 'stderr');
});

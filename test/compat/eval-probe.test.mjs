import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RUN, policy } from '../permissions/support.mjs';
import { startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

test("an uncaught EvalError from a denied new Function('') fails its request only", async (t) => {
  const cwd = project({
    'node_modules/prober/index.js': "module.exports = () => new Function('');",
    'app.js': `const probe = require('prober');
      const routes = {
        '/now': probe,
        '/timer': () => setTimeout(probe),
        '/promise': () => Promise.resolve().then(probe),
        '/caught': (response) => { try { probe(); } catch (error) { response.end(error.name); } },
        '/own': () => { throw new EvalError('a bug of the app'); },
      };
      const server = require('http').createServer((request, response) => routes[request.url](response));
      server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
    'stanchion.json': { ...policy({}), timeouts: { trackRequests: true }, crashes: 'exit' },
  });
  const server = startStanchion([...RUN, 'app.js'], { cwd });
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  const get = (route) => fetch(`http://127.0.0.1:${port}${route}`);

  for (const route of ['/now', '/timer', '/promise']) assert.equal((await get(route)).status, 500, route);
  assert.equal(await (await get('/caught')).text(), 'EvalError');
  await assert.rejects(get('/own'));
  assert.equal((await server.done).code, 1);
});

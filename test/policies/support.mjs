import http from 'node:http';
import { createRequire } from 'node:module';
import path from 'node:path';
import { packageRoot, project } from '../support/project.mjs';

export const packages = path.join(import.meta.dirname, 'packages');
export const internal = (file) => createRequire(import.meta.url)(path.join(packageRoot, 'dist/policies', file));
export const { Policy, PermissionError, TimeoutError, revoke } = internal('../index.js');
export const readyMade = internal('ready-made/index.js');

const PROGRAM = `
  const stanchion = require('stanchion');
  exports.require = (name) => require(name);
  exports.import = (name) => import(name);
  exports.safeRequire = (name, policy) => stanchion.safeRequire(name, policy);
  exports.safeImport = (name, policy) => stanchion.safeImport(name, policy);
`;

/** A project, and its own `require`, `import`, `safeRequire` and `safeImport`. */
export function program(files = {}) {
  const folder = project({ 'program.cjs': PROGRAM, ...files }, { packages });
  const file = (name) => path.join(folder, name);
  return { folder, file, ...createRequire(file('x'))('./program.cjs') };
}

/** A project with one package, named lib. */
export const library = (source, files) => program({ 'node_modules/lib/index.js': source, ...files });

export const MODES = [
  ['with named rules', new Policy()],
  ['with the membrane', new Policy({ membrane: true })],
];

/** Sends `url` exactly as written, which fetch would not. */
export function get(port, url, options) {
  return new Promise((resolve, reject) => {
    const request = http.get({ host: '127.0.0.1', port, path: url, agent: false, timeout: 20_000, ...options });
    request.on('timeout', () => request.destroy(new Error('no answer'))).on('error', reject);
    request.on('response', (response) => {
      const { statusCode: status, headers } = response;
      response.toArray().then((parts) => resolve({ status, headers, body: Buffer.concat(parts).toString() }), reject);
    });
  });
}

/** Serves until the test ends. Takes a handler, or a server that is starting to listen. */
export async function serve(t, source) {
  const server = typeof source === 'function' ? http.createServer(source).listen(0, '127.0.0.1') : source;
  if (!server.listening) await new Promise((resolve) => server.once('listening', resolve));
  t.after(() => (server.closeAllConnections(), server.close()));
  const { port } = server.address();
  return Object.assign((url, options) => get(port, url, options), { port });
}

/** The events of one type that are published until the test ends. */
export function eventsOf(t, type) {
  const channel = process.getBuiltinModule('node:diagnostics_channel').channel(`stanchion:${type}`);
  const events = [];
  const listener = (event) => events.push(event);
  channel.subscribe(listener);
  t.after(() => channel.unsubscribe(listener));
  return events;
}

export const isDenial = (error) => error instanceof PermissionError && error.code === 'EACCES';

// A copy of the measured app, with a policy for each tool, and a way to start it under each.
import fs from 'node:fs';
import path from 'node:path';
import { cli, node } from '../../test/support/child.mjs';
import { site } from '../support/site.mjs';
import { startServer } from '../support/subjects.mjs';

const packages = path.join(import.meta.dirname, 'packages');

async function visit(server) {
  const responses = await Promise.all(
    ['/json', '/page.html'].map((url) => fetch(`http://127.0.0.1:${server.port}${url}`)),
  );
  await Promise.all(responses.map((response) => response.text()));
  const { stderr } = await server.stop('SIGTERM');
  if (responses.some(({ ok }) => !ok)) throw new Error(stderr);
}

function copySite() {
  const { lavamoat: _, ...dependencies } = JSON.parse(
    fs.readFileSync(path.join(packages, 'package.json')),
  ).dependencies;
  // `debug` loads supports-color if it is there, and lavamoat refuses a package that nobody declares.
  const manifest = { name: 'site', dependencies: { ...dependencies, 'supports-color': '*' } };
  const server = fs.readFileSync(path.join(packages, 'server.cjs'));
  return site(packages, { 'package.json': manifest, 'server.cjs': server, 'public/page.html': 'x'.repeat(4096) });
}

async function prepareLavamoat() {
  const cwd = copySite();
  // Express does not start under lavamoat until depd stops reading call sites, which its browser build never does.
  // The file is replaced, not written to, because it may be a hard link.
  fs.renameSync(path.join(cwd, 'node_modules/depd/lib/browser/index.js'), path.join(cwd, 'node_modules/depd/index.js'));
  const args = ['node_modules/lavamoat/src/cli.js', 'server.cjs'];
  await node([...args, '--autopolicy'], { cwd, deadlineMs: 120_000 });
  await visit(await startServer(args, { cwd }));
  return (options) => startServer(args, { cwd, ...options });
}

/** Gives a function that starts the app under its learned policy, and one that does so in the sandbox. */
export async function prepareSandbox() {
  const cwd = copySite();
  await visit(await startServer([cli, 'learn', '--app', 'server.cjs'], { cwd }));
  const starter = (flags) => (options) => startServer([cli, 'run', ...flags, 'server.cjs'], { cwd, ...options });
  return { stanchion: starter([]), '--sandbox': starter(['--sandbox']) };
}

/** Gives a function that starts the app under each tool. */
export async function prepareTools({ rivals }) {
  const cwd = copySite();
  const starter =
    (...args) =>
    (options) =>
      startServer([...args, 'server.cjs'], { cwd, ...options });
  await visit(await starter(cli, 'learn')());

  const starters = { plain: starter(), stanchion: starter(cli, 'run') };
  if (!rivals) return starters;
  const knows = (flag) => process.allowedNodeEnvironmentFlags.has(flag);
  const flags = [
    knows('--permission') ? '--permission' : '--experimental-permission',
    ...['--allow-net'].filter(knows),
  ];
  starters['node --permission'] = starter(...flags, `--allow-fs-read=${cwd}`);
  try {
    starters.lavamoat = await prepareLavamoat();
  } catch (error) {
    console.log(`lavamoat does not run this app on Node ${process.version}: ${error.message.slice(0, 600)}`);
  }
  return starters;
}

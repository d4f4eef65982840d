// A copy of the measured app, with a policy for each tool, and the arguments that start it under each.
import fs from 'node:fs';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { startServer } from '../support/http-load.mjs';
import { cli, node } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';

const packages = path.join(import.meta.dirname, 'packages');

async function visit(server) {
  const responses = await Promise.all(
    ['/json', '/page.html'].map((url) => fetch(`http://127.0.0.1:${server.port}${url}`)),
  );
  await Promise.all(responses.map((response) => response.text()));
  const { stderr } = await server.stop('SIGTERM');
  if (responses.some(({ ok }) => !ok)) throw new Error(stderr);
}

async function prepareLavamoat(cwd) {
  const lavamoat = path.join(cwd, 'node_modules/lavamoat/src/cli.js');
  await node([lavamoat, 'server.cjs', '--autopolicy'], { cwd, deadlineMs: 120_000 });
  const args = [lavamoat, 'server.cjs'];
  await visit(await startServer(args, { cwd }));
  return args;
}

export async function prepareSite({ rivals }) {
  installPackages(packages);
  const { lavamoat: _, ...dependencies } = JSON.parse(
    fs.readFileSync(path.join(packages, 'package.json')),
  ).dependencies;
  const cwd = project({ 'package.json': { name: 'site', dependencies }, 'public/page.html': 'x'.repeat(4096) });
  fs.rmSync(path.join(cwd, 'node_modules'), { recursive: true });
  for (const name of ['node_modules', 'server.cjs'])
    fs.cpSync(path.join(packages, name), path.join(cwd, name), { recursive: true });
  await visit(await startServer([cli, 'learn', 'server.cjs'], { cwd }));

  const variants = { node: ['server.cjs'], stanchion: [cli, 'run', 'server.cjs'] };
  if (!rivals) return { cwd, variants };
  const flags = [
    process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission',
  ];
  if (process.allowedNodeEnvironmentFlags.has('--allow-net')) flags.push('--allow-net');
  variants['node --permission'] = [...flags, `--allow-fs-read=${cwd}`, 'server.cjs'];
  try {
    variants.lavamoat = await prepareLavamoat(cwd);
  } catch (error) {
    console.log(`lavamoat does not run this app on Node ${process.version}: ${error.message.slice(0, 1500)}`);
  }
  return { cwd, variants };
}

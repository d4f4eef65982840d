import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'jsonc-parser';
import { cli } from '../../test/support/child.mjs';

/** Starts a program under `stanchion learn`, lets `use` put it through its paces, and gives the permissions written. */
export async function learnPermissions(start, args, { cwd, settings = {} }, use) {
  const file = path.join(cwd, 'learned.json');
  fs.writeFileSync(file, JSON.stringify(settings));
  const subject = await start([cli, 'learn', ...args], { cwd, env: { STANCHION_CONFIG: file } });
  await use(subject).finally(() => subject.stop('SIGTERM'));
  const { permissions } = parse(fs.readFileSync(file, 'utf8'));
  if (!permissions) throw new Error(`stanchion learn wrote no permissions:\n${subject.output.stderr}`);
  return permissions;
}

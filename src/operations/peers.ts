import { createRequire } from 'node:module';
import path from 'node:path';
import { StanchionError } from '../kernel/errors.js';

/** Finds an optional peer dependency, first where the program would, and then beside Stanchion. */
export function resolvePeer(name: string, root: string, setting: string): string {
  const { argv } = process;
  for (const from of [path.join(root, 'stanchion.json'), argv[1] && path.resolve(argv[1]), __filename]) {
    try {
      if (from) return createRequire(from).resolve(name);
    } catch {
      // Try the next place.
    }
  }
  throw new StanchionError('ERR_STANCHION_PEER_MISSING', `${setting} needs ${name}. Run \`npm install ${name}\`.`);
}

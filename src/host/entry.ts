import { join } from 'node:path';
import { loadOwnModule } from './own-modules.js';

/**
 * Loads the file that does the work of a preload or a command. Stanchion's own loader does not run on Node 21 or
 * earlier, where that file must still be able to explain itself, or to run the program with no protection.
 */
export function loadEntry<Exports>(file: string): Exports {
  const filename = join(__dirname, '..', file);
  return 'getBuiltinModule' in process ? loadOwnModule(filename) : require(filename);
}

// Stanchion's files hold the unguarded built-ins and the policy. Only the package's entry points can be loaded.
import { ownCode } from '../../host/native.js';
import { loadOwnModule, sealOwnModules } from '../../host/own-modules.js';
import { realPath, sep } from '../../host/paths.js';
import { StanchionError } from '../../kernel/errors.js';
import { warn } from '../../kernel/events.js';
import { printable } from '../../kernel/printable.js';
import { authority } from '../authority.js';

const ENTRIES = (
  'index register register-child register-worker policies/ready-made/index operations/index crypto/index ' +
  'crypto/drop-in/bcrypt crypto/drop-in/tweetnacl addons/include'
).split(' ');
const fileOf = (name: string): string => `${ownCode}${name.replaceAll('/', sep)}.js`;

const command = fileOf('cli/main');
const loadable: Record<string, true | undefined> = Object.create(null);

export function sealOwnFiles(): void {
  const entries = ENTRIES.map(fileOf);
  sealOwnModules(ownCode, new Set([...entries, command]));
  for (const file of entries) loadable[file] = true;
  // The other commands write files with Stanchion's own rights, so a package may start only this one.
  const { principals } = authority;
  const [, entry, name] = process.argv;
  if (entry && realPath(entry) === command && (principals.main === principals.app || name === 'run')) {
    loadable[command] = true;
  }
}

export function refuseOwnFile(file: string): never {
  const message = `${printable(file)} is private to Stanchion while permissions are on. Import a path that the package exports.`;
  warn('STANCHION_PRIVATE_FILE', `Something tried to load a private file: ${message}`);
  throw new StanchionError('ERR_STANCHION_PRIVATE_FILE', message);
}

/** What Node's loader gets in place of compiling one of Stanchion's files. */
export const exportsOfOwnFile = (file: string): unknown => (loadable[file] ? loadOwnModule(file) : refuseOwnFile(file));

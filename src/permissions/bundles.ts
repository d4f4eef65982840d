// Ways of shipping packages that hide which of them is running.
import { keepingLastMatch } from '../budgets/time/shared-state.js';
import { ownCode } from '../host/native.js';
import { attempt, realPath } from '../host/paths.js';
import { StanchionError } from '../kernel/errors.js';
import { warn } from '../kernel/events.js';
import { authority } from './authority.js';
import { isBundle } from './bundle-marks.js';

let entry: string | undefined;

/** Node adds the extension where the command has none. */
function isEntry(file: string): boolean {
  entry ??= attempt(() => realPath(process.argv[1]!)) ?? '';
  return file === entry || file === `${entry}.js`;
}

/**
 * Is handed each of the app's files before it runs. The packages in a bundle cannot be told from the app, so a bundle
 * is held to `permissions.app` even where that is absent and the app's other files are unrestricted.
 */
export function holdIfBundle(source: string, file: string): void {
  const { principals, appHasEntry, recordFinding } = authority;
  if (!principals.policy || appHasEntry || !keepingLastMatch(() => isBundle(source, file, isEntry(file)))) return;
  if (recordFinding) return recordFinding({ bundle: file });
  principals.restrictAppFile(file);
  warn(
    'STANCHION_BUNDLE',
    `${file} looks like a bundle, so it is held to permissions.app, which grants nothing yet. Run stanchion learn ` +
      'to record what it needs.',
  );
}

/**
 * Plug'n'Play patches `fs` and keeps packages in archives. Yarn's pnpm linker calls every package's folder `package`.
 * A policy would not hold as written under either, so it is not enforced there, and the program does not start.
 */
export function checkYarnLayout(): void {
  const isPlugAndPlay = process.versions.pnp !== undefined || /\.pnp\.c?js\b/.test(process.env.NODE_OPTIONS ?? '');
  if (!isPlugAndPlay && !/\/node_modules\/\.store\/[^/]+\/package\//.test(ownCode)) return;
  const problem =
    `Under Yarn's ${isPlugAndPlay ? "Plug'n'Play" : 'pnpm linker'}, packages cannot be told apart, so permissions can ` +
    'be neither learned nor enforced. Set "nodeLinker: node-modules" in .yarnrc.yml, and install again.';
  if (authority.enforcing) throw new StanchionError('ERR_STANCHION_CONFIG', problem);
  warn('STANCHION_YARN_LAYOUT', problem);
}

// Ways of shipping packages that hide which of them is running.
import { ownCode } from '../host/native.js';
import { warn } from '../kernel/events.js';

/** What webpack, ncc, esbuild, Rollup and Parcel leave in their output. */
const BUNDLER_MARKS =
  /\b__(webpack|nccwpck)_require__\(|\b__commonJS\(|^\/\/ (\.\.\/)*node_modules\/|\bfunction getDefaultExportFromCjs\b|\bparcelRequire\w*\(/m;
const LARGE = 100_000;

const isMinified = (source: string): boolean =>
  source.length > LARGE &&
  source.split('\n', 1000).length < source.length / 5000 &&
  /\brequire\(["']|\bfrom ?["']/.test(source);

export function warnIfBundle(source: string, file: string): void {
  if (!BUNDLER_MARKS.test(source) && !isMinified(source)) return;
  warn(
    'STANCHION_BUNDLE',
    `${file} looks like a bundle. The packages inside it count as the app's own code, so their permissions do not ` +
      'apply. Keep dependencies out of the bundle, or restrict permissions.app.',
  );
}

/** Plug'n'Play patches `fs` and keeps packages in archives. Yarn's pnpm linker calls every package's folder `package`. */
export function warnIfYarnLayout(): void {
  const isPlugAndPlay = process.versions.pnp !== undefined || /\.pnp\.c?js\b/.test(process.env.NODE_OPTIONS ?? '');
  if (!isPlugAndPlay && !/\/node_modules\/\.store\/[^/]+\/package\//.test(ownCode)) return;
  warn(
    'STANCHION_YARN_LAYOUT',
    `Under Yarn's ${isPlugAndPlay ? "Plug'n'Play" : 'pnpm linker'}, packages cannot be told apart, so permissions are ` +
      'neither learned nor enforced as written. Set "nodeLinker: node-modules" in .yarnrc.yml, and install again.',
  );
}

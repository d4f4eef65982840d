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

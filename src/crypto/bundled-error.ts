// The error for a copy that is in a bundle. It loads nothing, since an ES module bundle cannot `require` a built-in.
import type { ErrorCode } from '../kernel/codes.js';

export function bundledError(): Error {
  const message =
    'A bundler has copied stanchion/crypto into a bundle, away from its native library. Mark the package stanchion ' +
    'as external (esbuild: --external:stanchion; Next.js: serverExternalPackages), and deploy ' +
    'node_modules/stanchion with the bundle. docs/crypto.md in the package has the setting for other bundlers.';
  return Object.assign(new Error(message), { code: 'ERR_STANCHION_NO_BINARY' satisfies ErrorCode });
}

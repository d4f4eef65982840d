// Implements `safeRequire`, `safeImport` and `revoke`. A name is resolved from the calling file, as `require` would
// resolve it there, and that file is found from the stack.
import { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { StanchionError } from '../kernel/errors.js';
import { Boundary } from './boundary/boundary.js';
import { boundaryOfFrame, isCalledByGeneratedCode, userFrames } from './boundary/callers.js';
import { hookCommonJs } from './boundary/commonjs.js';
import { requireInside, reportUnmatchedRules } from './boundary/route.js';
import { behindView } from './boundary/views.js';
import { isObject } from './is-object.js';
import { links } from './membrane/link.js';
import { Policy, type PolicyLike, invalidPolicy } from './policy.js';

function open(name: unknown, policy: PolicyLike | undefined): { boundary: Boundary; callerFile: string } {
  if (typeof name !== 'string' || name === '') throw invalidPolicy("Name the library to load, such as 'st'.");
  const built = Policy.all(policy === undefined ? [] : policy);
  const [frame] = userFrames();
  // Generated code must not borrow the file, and so the permissions, of whoever called it.
  const script = (isCalledByGeneratedCode() ? undefined : frame?.getFileName()) ?? '[eval]';
  hookCommonJs();
  return {
    boundary: new Boundary(name, built, boundaryOfFrame(frame)),
    callerFile: script.startsWith('file:') ? fileURLToPath(script) : path.resolve(script),
  };
}

function finish(boundary: Boundary, name: string, exports: unknown, entry: string): unknown {
  const face = boundary.wrapExports(name, exports);
  reportUnmatchedRules(boundary, entry);
  return face;
}

export function requireWithPolicy(name: string, policy: PolicyLike | undefined): unknown {
  const { boundary, callerFile } = open(name, policy);
  const require = createRequire(callerFile);
  const exports = requireInside(boundary, () => require(name));
  return finish(boundary, name, exports, callerFile);
}

export async function importWithPolicy(name: string, policy: PolicyLike | undefined): Promise<unknown> {
  const { boundary, callerFile } = open(name, policy);
  if (isBuiltin(name)) {
    const exports = requireInside(boundary, () => createRequire(callerFile)(name)) as object;
    return finish(boundary, name, { ...exports, default: exports }, callerFile);
  }
  const { importInside } = require('./boundary/es-modules.js') as typeof import('./boundary/es-modules.js');
  const { namespace, file } = await importInside(boundary, name, callerFile);
  return finish(boundary, name, namespace, file);
}

export function revokeLibrary(exports: unknown): void {
  const membrane = isObject(exports) ? links.get(behindView(exports))?.forth.membrane : undefined;
  if (!membrane) {
    throw new StanchionError(
      'ERR_STANCHION_NOT_REVOCABLE',
      'This value has no membrane. Pass what safeRequire or safeImport gave for new Policy({ membrane: true }).',
    );
  }
  membrane.revoked = true;
}

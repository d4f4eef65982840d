// Which boundary a module loads in, and what its importer gets. `require` and `import` share these decisions.
import { createRequire } from 'node:module';
import path from 'node:path';
import { exists } from '../../host/paths.js';
import { ownCode } from '../../host/native.js';
import { packageOfFile } from '../../identity/packages.js';
import { isBare, packageOf } from '../rules/member.js';
import { attachedBoundary } from './attached.js';
import type { Boundary } from './boundary.js';

export interface ModuleRequest {
  specifier: string;
  /** What the specifier resolved to. */
  file: string;
  importer: string | undefined;
  /** The boundary of the code that asks. */
  from: Boundary | undefined;
  /** Set when `safeRequire` or `safeImport` asks, which wrap the result themselves. */
  entered?: Boundary | undefined;
}

export interface Route {
  /** The boundary whose private copy to load. Without one, the program's copy serves. */
  inside: Boundary | undefined;
  /** Whether `present` may give anything but the exports themselves. */
  wraps: boolean;
  present(exports: unknown): unknown;
}

/** Set for the one `require` call that `safeRequire` makes. */
let entering: Boundary | undefined;

/** Calls `load`, whose first `require` loads its module inside `boundary`. */
export function requireInside(boundary: Boundary, load: () => unknown): unknown {
  entering = boundary;
  try {
    return load();
  } finally {
    entering = undefined;
  }
}

export function takeEntrance(): Boundary | undefined {
  const entered = entering;
  entering = undefined;
  return entered;
}

/** What a policy shares, and the program's own files that a package loads by path, must not be loaded twice. */
function staysOutside(from: Boundary, { specifier, file, importer }: ModuleRequest): boolean {
  const name = packageOfFile(file);
  if (from.shares(name) || (isBare(specifier) && from.shares(packageOf(specifier)))) return true;
  return name === undefined && !isBare(specifier) && packageOfFile(importer ?? '') !== undefined;
}

export function routeOf(request: ModuleRequest): Route {
  const { specifier, file, entered } = request;
  const from = entered ? undefined : request.from;
  const attached = attachedBoundary(specifier, file, entered ?? from);
  const inside = attached ?? entered ?? (from && !staysOutside(from, request) ? from : undefined);
  const name = attached && !isBare(specifier) ? attached.name : specifier;
  return {
    // An addon cannot load twice.
    inside: file.endsWith('.node') || file.startsWith(ownCode) ? undefined : inside,
    wraps: Boolean(attached ?? from?.watches(specifier)),
    present(real) {
      const complete = inside?.modules.get(file)?.loaded !== false;
      if (complete && inside === from) from?.classRules?.watchExports(real);
      const exports = attached ? attached.wrapExports(name, real) : real;
      if (attached) reportUnmatchedRules(attached, file);
      if (complete) from?.audit.sawModule(specifier, exports);
      return from ? from.wrapImport(specifier, exports) : exports;
    },
  };
}

/** Whether a `node_modules` folder that one of `files` searches has that entry. */
export function isInstalledFor(files: string[], name: string): boolean {
  const folders = new Set(files.flatMap((file) => createRequire(path.resolve(file)).resolve.paths(name) ?? []));
  return [...folders].some((folder) => exists(path.join(folder, name)));
}

/** Reports the rules that cannot match, now that the library at `entry` has loaded. */
export function reportUnmatchedRules(boundary: Boundary, entry: string): void {
  boundary.audit.reportAtLoad((name) => isInstalledFor([entry, ...boundary.modules.keys()], name));
}

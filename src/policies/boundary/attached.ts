// The policies that stanchion.json attaches to packages.
import { packageOfFile } from '../../identity/packages.js';
import { publish } from '../../kernel/events.js';
import type { BuiltPolicy } from '../policy.js';
import { isBare, packageOf } from '../rules/member.js';
import { Boundary } from './boundary.js';

interface Attached {
  policy(): BuiltPolicy;
  /** One for the program, and one inside each other boundary that uses the package. */
  boundaries: Map<Boundary | undefined, Boundary>;
}

const START_UP_MS = 10_000;
const attached = new Map<string, Attached>();

export function attach(name: string, policy: () => BuiltPolicy): void {
  attached.set(name, { policy, boundaries: new Map() });
}

/** A quick test that spares most modules a second resolution. An alias from package.json's `imports` may be any package. */
export function mayBeAttached(specifier: string): boolean {
  if (specifier.startsWith('#')) return attached.size > 0;
  for (const name of attached.keys()) if (specifier.replaceAll('\\', '/').includes(name)) return true;
  return false;
}

/** The boundary that code in `from` enters by loading `file`, if the config gives its package a policy. */
export function attachedBoundary(specifier: string, file: string, from: Boundary | undefined): Boundary | undefined {
  const names = [isBare(specifier) ? packageOf(specifier) : undefined, packageOfFile(file)];
  const name = names.find((each) => each !== undefined && attached.has(each));
  if (name === undefined) return undefined;
  const { policy, boundaries } = attached.get(name)!;
  if ([...boundaries.values()].some((boundary) => boundary.contains(from))) return undefined;
  const parent = from?.shares(name) ? undefined : from;
  if (!boundaries.has(parent)) boundaries.set(parent, new Boundary(name, policy(), parent));
  return boundaries.get(parent);
}

/** A misspelt package name would leave the real package with no policy. */
export function reportUnused(isInstalled: (name: string) => boolean): void {
  const unreported = new Set(attached.keys());
  function report(isExcused: (name: string) => boolean): void {
    for (const name of unreported) {
      if (attached.get(name)!.boundaries.size > 0 || isExcused(name)) continue;
      unreported.delete(name);
      const message = `stanchion.json has a policy for ${name}, which the program never loaded. Check the name.`;
      publish('warning', { code: 'STANCHION_POLICY_UNUSED', message, package: name });
    }
  }
  // A server does not end, and may load a package late.
  setTimeout(report, START_UP_MS, isInstalled).unref();
  process.once('beforeExit', () => report(() => false));
}

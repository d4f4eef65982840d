// The two ways for a test to be skipped. Each gives the options of `test` or `describe`, with a reason that `npm test`
// lists at its end.
import { NOT_APPLICABLE } from '../../scripts/build/skip-reporter.mjs';
import { SYSTEM_TOOLS, succeeds } from '../../scripts/build/system-tools.mjs';

const inNamespaces = (...command) =>
  succeeds('unshare', '--map-root-user', '--mount', '--net', '--pid', '--fork', '--mount-proc', ...command);

/** What no package can bring. Each gives a reason to skip, or false. */
const RIGHTS = {
  root: () => process.getuid?.() !== 0 && 'This user is not root. Run the tests as root.',
  namespaces: () =>
    !inNamespaces('true') &&
    'This user cannot make namespaces. Allow user namespaces, or start the container with --privileged.',
  fuse: () =>
    !inNamespaces('sh', '-c', ': <>/dev/fuse') &&
    '/dev/fuse cannot be opened. Run `modprobe fuse` and give this user access, or start the container with --privileged.',
};

function whyMissing(names) {
  const unknown = names.find((name) => !SYSTEM_TOOLS[name] && !RIGHTS[name]);
  if (unknown) throw new Error(`scripts/build/system-tools.mjs has no tool named ${unknown}.`);
  const missing = names.filter((name) => SYSTEM_TOOLS[name]?.isInstalled() === false);
  if (missing.length === 0) return names.map((name) => RIGHTS[name]?.()).find(Boolean) ?? false;
  const packages = missing.flatMap((name) => SYSTEM_TOOLS[name].packages);
  return `Not installed: ${missing.join(', ')}. On Debian: apt-get install ${packages.join(' ')}`;
}

/**
 * Skips a test where the machine lacks one of these tools or rights. In CI, that is a failure. Write the names out in
 * the call, since `npm test` reads them from the source to know what to install.
 */
export const needs = (...names) => ({ skip: whyMissing(names) });

/** Skips a test that has no meaning here, such as one of an API that this Node lacks. CI accepts that. */
export const notApplicable = (condition, reason) => ({ skip: Boolean(condition) && NOT_APPLICABLE + reason });

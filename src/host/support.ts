// Whether Stanchion can protect a program on this Node and system. The binaries that are present decide, and no list
// of versions does, so a build from source serves a Node that is newer than this release.
import { interrupt } from './interrupt.js';
import { binaryPath, describeHost, isNodeTooOld, noBinary, nodeLine } from './native.js';

/** Throws the error that names what is supported, unless there is a binary for this Node. It loads none. */
export function refuseUnsupportedNode(): void {
  const name = `interrupt-${nodeLine}.node`;
  if (isNodeTooOld) throw noBinary(name, `Stanchion has no binary for ${describeHost()}.`);
  binaryPath(name);
}

/** Why the binary for this Node cannot be used, or undefined if it can. It finds out by loading the binary. */
export function whyUnsupported(): Error | undefined {
  try {
    refuseUnsupportedNode();
    interrupt();
    return undefined;
  } catch (error) {
    return error as Error;
  }
}

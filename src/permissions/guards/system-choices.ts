// For `learn` and audit mode. A port or a name that the system chose is another one in the next run, so a policy must
// not hold it. Whoever asked for it may be exempt from the checks, and hand it to a package that is not.
import fs from 'node:fs';
import type { AddressInfo } from 'node:net';
import { whenBuiltinLoads } from '../../host/builtins.js';
import { realPathOfLink } from '../../host/paths.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { before, guard } from './inspect.js';

interface Listener {
  address(): AddressInfo | string | null;
  prependOnceListener(event: 'listening', action: () => void): unknown;
}

/** The port in the arguments of `listen` or `bind`. */
const portIn = ([first]: unknown[]): unknown => (typeof first === 'object' ? (first as AddressInfo)?.port : first);

/** Tells `note` each port that a TCP or UDP server gets by asking for none. */
export function watchChosenPorts(note: (port: number) => void): void {
  const layer = (next: AnyFunction) =>
    function (this: Listener, ...args: unknown[]): unknown {
      if (!Number(portIn(args))) {
        this.prependOnceListener('listening', () => {
          const { port } = Object(this.address()) as Partial<AddressInfo>;
          if (port) note(port);
        });
      }
      return apply(next, this, args);
    };
  whenBuiltinLoads<typeof import('node:net')>('net', ({ Server }) => guard(Server.prototype, 'listen', layer));
  whenBuiltinLoads<typeof import('node:dgram')>('dgram', ({ Socket }) => guard(Socket.prototype, 'bind', layer));
}

/** Tells `note` the real path of each prefix that `mkdtemp` or its kin adds six characters to. */
export function watchTemporaryNames(note: (prefix: string) => void): void {
  for (const owner of [fs, fs.promises]) {
    for (const key of Object.keys(owner).filter((name) => /^mk[ds]temp/.test(name))) {
      before(owner, key, (_, [prefix]) => {
        if (typeof prefix === 'string') note(realPathOfLink(`${prefix}XXXXXX`).slice(0, -6));
      });
    }
  }
}

const MOST_PREFIXES = 256;

/** What the system has chosen for this thread so far. It is filled only in audit mode, for the remedies of denials. */
export const systemChoices = { ports: new Set<number>(), temporaries: new Set<string>() };

export function rememberSystemChoices(): void {
  const { ports, temporaries } = systemChoices;
  watchChosenPorts((port) => ports.add(port));
  watchTemporaryNames((prefix) => {
    // Some programs make up each prefix as well, so the one that was used longest ago makes room.
    temporaries.delete(prefix);
    if (temporaries.add(prefix).size > MOST_PREFIXES) temporaries.delete([...temporaries][0]!);
  });
}

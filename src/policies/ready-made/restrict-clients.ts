import type { IncomingMessage } from 'node:http';
import type { BlockList } from 'node:net';
import { builtinModule } from '../builtin-module.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { fullyDecoded } from './decoders.js';
import { BLOCKED_URL, checkList, checkOptions, checkReplacement } from './options.js';
import { climbs, pathsOf } from './url-decoding.js';

export interface RestrictClientsOptions {
  /** Addresses, or ranges such as `10.0.0.0/8`. */
  clients: readonly string[];
  /** URL paths of files or folders, as clients write them. */
  paths: readonly string[];
  /** The URL that the library sees instead. */
  replacement?: string;
  /** The client's address, for a server behind a proxy. Default: that of the socket. */
  addressOf?: (request: IncomingMessage) => string | undefined;
}

function familyOf(address: string): 'ipv4' | 'ipv6' | undefined {
  const version = builtinModule('node:net').isIP(address);
  return version === 0 ? undefined : version === 4 ? 'ipv4' : 'ipv6';
}

function addressList(clients: readonly string[]): BlockList {
  const list = new (builtinModule('node:net').BlockList)();
  for (const client of clients) {
    const [, address = '', prefix] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(client.trim()) ?? [];
    const family = familyOf(address);
    const bits = family === 'ipv4' ? 32 : 128;
    if (!family || Number(prefix) > bits) {
      throw invalidPolicy(
        `restrictClients() cannot read "${client}". Write an address, or a range such as 10.0.0.0/8.`,
      );
    }
    list.addSubnet(address, Number(prefix ?? bits), family);
  }
  return list;
}

/** One spelling for all that could name the same file, on any file system. It ends with a slash. */
function canonical(path: string): string {
  const segments = path.toLowerCase().split(/[\\/]/);
  const names = segments.map((segment) => segment.split(/[;:]/, 1)[0]!.replace(/(?<![. ])[. ]+$/, '')).filter(Boolean);
  return ['', ...names, ''].join('/');
}

/** Keeps the given clients from the given files: the library sees a URL that does not exist. */
export function restrictClients(options: RestrictClientsOptions): BuiltPolicy {
  checkOptions('restrictClients', options, ['clients', 'paths', 'replacement', 'addressOf']);
  const { clients, paths, replacement = BLOCKED_URL, addressOf = ({ socket }) => socket?.remoteAddress } = options;
  checkList('The clients of restrictClients()', clients, '10.0.0.0/8');
  checkList('The paths of restrictClients()', paths, '/private');
  checkReplacement('restrictClients', replacement);
  const odd = paths.find((path) => !path.startsWith('/') || path.includes('*') || climbs(path));
  if (odd !== undefined) {
    throw invalidPolicy(
      `restrictClients() cannot use "${odd}". Write the URL path of a file or folder, such as /private.`,
    );
  }
  const addresses = addressList(clients);
  const closed = paths.map((path) => canonical(fullyDecoded(path)));

  const isInClosed = (reading: string): boolean => closed.some((path) => reading.startsWith(path));
  const isClosed = (url: string): boolean => climbs(url) || (pathsOf(url)?.map(canonical).some(isInClosed) ?? true);

  function isRestricted(request: IncomingMessage): boolean {
    const address = addressOf(request) ?? '';
    const family = familyOf(address);
    // A client whose address is unknown could be any of them.
    return !family || addresses.check(address, family);
  }

  return (
    new Policy()
      .on('IncomingMessage.url')
      // Routers trim `url` as they descend, and keep the whole in `originalUrl`.
      .if((request, url) => isClosed(String(request.originalUrl ?? url)) && isRestricted(request))
      .report('this client may not have that file')
      .return(replacement)
      .build()
  );
}

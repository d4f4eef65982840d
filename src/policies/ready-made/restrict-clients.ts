import type { IncomingMessage } from 'node:http';
import { type AddressRule, canonicalAddress, isInSubnets, parseSubnet } from '../../io/address.js';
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

function subnetOf(client: string): AddressRule {
  const subnet = parseSubnet(client);
  if (subnet) return subnet;
  throw invalidPolicy(`restrictClients() cannot read "${client}". Write an address, or a range such as 10.0.0.0/8.`);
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
  const subnets = clients.map(subnetOf);
  const closed = paths.map((path) => canonical(fullyDecoded(path)));

  const isInClosed = (reading: string): boolean => closed.some((path) => reading.startsWith(path));
  const isClosed = (url: string): boolean => climbs(url) || (pathsOf(url)?.map(canonical).some(isInClosed) ?? true);

  function isRestricted(request: IncomingMessage): boolean {
    const address = canonicalAddress(String(addressOf(request)));
    // A client whose address is unknown could be any of them.
    return address === undefined || isInSubnets(address, subnets);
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

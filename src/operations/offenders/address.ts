import { isIP } from 'node:net';
import type { Network } from '../../config/sections/operations.js';

/** Eight 16-bit groups. An IPv4 address takes its mapped form, so that every spelling of it is equal. */
export type Address = readonly number[];

const IPV4_PREFIX = [0, 0, 0, 0, 0, 0xffff];
/** A NAT64 gateway puts every IPv4 client into this one /64. */
const NAT64_PREFIX = [0x64, 0xff9b, 0, 0, 0, 0];
const LONGEST_TEXT = 100;

const startsWith = (address: Address, prefix: Address): boolean => prefix.every((group, at) => group === address[at]);

function ipv4Groups(text: string): number[] {
  const [a = 0, b = 0, c = 0, d = 0] = text.split('.').map(Number);
  return [(a << 8) | b, (c << 8) | d];
}

function ipv6Groups(text: string): number[] {
  if (text === '') return [];
  return text.split(':').flatMap((group) => (group.includes('.') ? ipv4Groups(group) : Number.parseInt(group, 16)));
}

/** For text that is known to be an address. Checking IPv6 text first compiles a regexp, which takes milliseconds. */
function groupsOf(valid: string): Address {
  if (!valid.includes(':')) return [...IPV4_PREFIX, ...ipv4Groups(valid)];
  const [head = [], tail = []] = valid.replace(/%.*/, '').split('::').map(ipv6Groups);
  return [...head, ...Array<number>(8 - head.length - tail.length).fill(0), ...tail];
}

/** Takes an address as sockets and proxies write it: with or without brackets, a port or a zone. */
export function parseAddress(text: string): Address | undefined {
  if (text.length > LONGEST_TEXT) return undefined;
  const [, bracketed, dotted] = /^(?:\[(.+)\]|([\d.]+))(?::[\w.-]+)?$/.exec(text) ?? [];
  const bare = bracketed ?? dotted ?? text;
  return isIP(bare) === 0 ? undefined : groupsOf(bare);
}

/** The name under which an address is banned: itself for IPv4, and its /64 for IPv6. */
export function addressKey(address: Address): string {
  if (startsWith(address, IPV4_PREFIX) || startsWith(address, NAT64_PREFIX)) {
    const [high = 0, low = 0] = address.slice(6);
    return `${high >> 8}.${high & 0xff}.${low >> 8}.${low & 0xff}`;
  }
  const groups = address.slice(0, 4);
  while (groups.at(-1) === 0) groups.pop();
  return `${groups.map((group) => group.toString(16)).join(':')}::/64`;
}

export function networkMatcher(networks: readonly Network[]): (address: Address) => boolean {
  const ranges = networks.map(({ address, bits }) => ({
    start: groupsOf(address),
    bits: address.includes(':') ? bits : bits + 96,
  }));
  return (address) =>
    ranges.some(({ start, bits }) =>
      start.every((group, at) => (group ^ address[at]!) >> Math.min(16, Math.max(0, 16 * (at + 1) - bits)) === 0),
    );
}

/** Whether an address is one that a proxy next to the server would have. */
export const isPrivate = networkMatcher([
  { address: '10.0.0.0', bits: 8 },
  { address: '100.64.0.0', bits: 10 },
  { address: '127.0.0.0', bits: 8 },
  { address: '169.254.0.0', bits: 16 },
  { address: '172.16.0.0', bits: 12 },
  { address: '192.168.0.0', bits: 16 },
  { address: '::1', bits: 128 },
  { address: 'fc00::', bits: 7 },
  { address: 'fe80::', bits: 10 },
]);

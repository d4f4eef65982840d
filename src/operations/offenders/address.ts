// A client's address as bans see it.
import { addressBits, canonicalAddress, isInSubnets, parseSubnet } from '../../io/address.js';

const LONGEST_TEXT = 100;
/** A NAT64 gateway puts every IPv4 client into this one range. */
const NAT64 = [parseSubnet('64:ff9b::/96')!];
const PRIVATE =
  '10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::1 fc00::/7 fe80::/10'
    .split(' ')
    .map((range) => parseSubnet(range)!);

/** Takes an address as sockets and proxies write it: with or without brackets, a port or a zone. */
export function parseAddress(text: string): string | undefined {
  if (text.length > LONGEST_TEXT) return undefined;
  const [, bracketed, dotted] = /^(?:\[(.+)\]|([\d.]+))(?::[\w.-]+)?$/.exec(text) ?? [];
  return canonicalAddress(bracketed ?? dotted ?? text);
}

/** The name under which an address is banned: itself for IPv4, and its /64 for IPv6. */
export function addressKey(address: string): string {
  if (!address.startsWith('[')) return address;
  const bits = addressBits(address)!;
  if (isInSubnets(address, NAT64)) return [24n, 16n, 8n, 0n].map((shift) => (bits >> shift) & 255n).join('.');
  const groups = [112n, 96n, 80n, 64n].map((shift) => Number((bits >> shift) & 0xffffn));
  while (groups.at(-1) === 0) groups.pop();
  return `${groups.map((group) => group.toString(16)).join(':')}::/64`;
}

/** Whether an address is one that a proxy next to the server would have. */
export const isPrivate = (address: string): boolean => isInSubnets(address, PRIVATE);

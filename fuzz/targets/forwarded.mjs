// What a client writes in a forwarded header cannot change whom the proxy's part names. Addresses are held to BlockList.
import assert from 'node:assert/strict';
import net from 'node:net';
import { product } from '../support.mjs';

const { addressKey, isPrivate, parseAddress } = product('operations/offenders/address');
const { nearestClient } = product('operations/offenders/forwarded');

export const seeds = [
  'for="[2001:db8::1]:80";proto=https, for=unknown;by="a\\",b"',
  '192.0.2.1, 10.0.0.1',
  '172.31.255.255:8080',
  '::ffff:100.64.0.1',
  '64:ff9b::c000:201',
  '[fe80::1%eth0]:80',
  '1:2:3:4:5:6:7:8',
];
export const words = [
  '"',
  '\\',
  ',',
  ';',
  'for=',
  ':',
  '::',
  '.',
  '[',
  ']',
  '%',
  'ffff',
  'fc00',
  '10',
  '127',
  '1.2.3.4',
];

const PRIVATE = new net.BlockList();
for (const range of '10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16'.split(' ')) {
  PRIVATE.addSubnet(range.split('/')[0], Number(range.split('/')[1]));
}
for (const [start, bits] of Object.entries({ '::1': 128, 'fc00::': 7, 'fe80::': 10 })) {
  PRIVATE.addSubnet(start, bits, 'ipv6');
}

const APPENDED = [
  ['x-forwarded-for', '203.0.113.9', '203.0.113.9, 10.0.0.1'],
  ['forwarded', '203.0.113.9', 'for=203.0.113.9, by=x;for=10.0.0.1'],
  ['forwarded', '[2001:db8::9]:1', 'for="[2001:db8::9]:1";host="HOST", for=10.0.0.1'],
  ['forwarded', '203.0.113.9', 'host="HOST";for=203.0.113.9'],
];

export function check(text) {
  // The client chooses the Host too, which a proxy quotes.
  const host = text.replace(/["\\]/g, '\\$&');
  for (const [header, client, appended] of APPENDED) {
    const value = `${text}, ${appended.replace('HOST', () => host)}`;
    assert.equal(
      nearestClient(header, value, (hop) => hop === '10.0.0.1'),
      client,
    );
  }

  const address = parseAddress(text);
  if (net.isIP(text) && text.length <= 100) assert.ok(address);
  if (!address) return false;
  const bare = address.replace(/^\[(.*)\]$/, '$1');
  assert.equal(net.isIP(bare), bare === address ? 4 : 6, 'IPv6 is in brackets, and IPv4 is not');
  assert.equal(parseAddress(address), address, 'an address has one spelling');
  const full = bare === address ? `::ffff:${address}` : bare;
  if (net.isIP(text)) {
    const same = new net.BlockList();
    same.addAddress(full, 'ipv6');
    assert.ok(same.check(text.replace(/%.*/, ''), `ipv${net.isIP(text)}`), `${full} is another address`);
  }
  assert.equal(isPrivate(address), PRIVATE.check(full, 'ipv6'));
  const key = addressKey(address);
  // No client has an address in the rest of NAT64's /64.
  if (key !== '64:ff9b::/64')
    assert.equal(addressKey(parseAddress(key.replace('/64', ''))), key, 'unban can read the key back');
  return true;
}

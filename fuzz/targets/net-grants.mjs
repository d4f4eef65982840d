// An entry of a `net` list and a host, on two lines. Subnets are held to Node's BlockList.
import assert from 'node:assert/strict';
import net from 'node:net';
import { product } from '../support.mjs';

const { canonicalHost, parseAddressRule } = product('io/address');
const { AddressMatcher } = product('io/address-matcher');

export const seeds = [
  '10.0.0.0/8\n10.1.2.3',
  '192.168.1.128/25\n::ffff:192.168.1.200',
  'fc00::/7\n[fd00::1%eth0]',
  '[::ffff:0:0]/96\n0x7f.1',
  '*.Example.com:443\nbücher.example.COM.',
  'listen:[::1]:80\nlocalhost',
  'example.com\nEXAMPLE.com',
];
export const words = '. : :: [ ] / * *. % @ dns: listen: ffff 0 1 127 :443 /0 /32 /128 xn-- 。 ０'.split(' ');

const bare = (host) => host.replace(/^\[|\]$/g, '');
const asIPv6 = (host) => (net.isIPv4(host) ? `::ffff:${host}` : bare(host));

export function check(text) {
  const [entry, spelled = ''] = text.split('\n');
  const [rule, host] = [parseAddressRule(entry), canonicalHost(spelled)];
  if (host !== undefined) assert.equal(canonicalHost(host), host, 'a canonical host stays as it is');
  if (net.isIP(spelled) && !spelled.includes('%')) {
    const same = new net.BlockList();
    same.addAddress(asIPv6(spelled), 'ipv6');
    assert.ok(same.check(asIPv6(host), 'ipv6'), `${host} is another address`);
  }
  if (!rule || host === undefined || entry.startsWith('unix:')) return false;

  let named = rule.host === '*' || rule.host === host;
  if (rule.prefixBits !== undefined) {
    const subnet = new net.BlockList();
    subnet.addSubnet(asIPv6(rule.host), rule.prefixBits, 'ipv6');
    named = net.isIP(bare(host)) > 0 && subnet.check(asIPv6(host), 'ipv6');
  } else if (rule.host.startsWith('*.')) {
    const labels = rule.host.split('.').slice(1);
    named = host.split('.').slice(-labels.length).join('.') === labels.join('.');
  }
  const matcher = new AddressMatcher([entry], {});
  const use = { permission: 'net', kind: 'connect', resource: `${host}:443` };
  const expected = named && rule.scope === 'any' && (rule.port ?? 443) === 443;
  assert.equal(matcher.covering(use) !== undefined, expected);
  if (expected) assert.equal(matcher.touching(use), entry, 'as an exception, it denies all that it would grant');
  return true;
}

// The one reading of hosts, addresses and subnets: for grants, policies, bans and proxies alike.

/** One entry of a `net` list. */
export interface AddressRule {
  /** `any` is Deno's plain `host[:port]`, which covers connecting, listening and looking the name up. */
  scope: 'any' | 'listen' | 'dns';
  /** A canonical host, `*`, `*.suffix`, or the base address of a subnet. */
  host: string;
  port: number | undefined;
  /** The length of a subnet's prefix, counted in the 128-bit form of its address. */
  prefixBits: number | undefined;
}

/** The one spelling of a host: lower case, punycode, IPv4 in dotted decimal, IPv6 in brackets. */
export function canonicalHost(host: string): string | undefined {
  if (host === '' || /[\s/\\?#@*\0]/.test(host)) return undefined;
  const isIPv6 = host.includes(':');
  if (!isIPv6 && host.includes('%')) return undefined;
  let name: string;
  try {
    name = new URL(`http://${isIPv6 ? `[${host.replace(/^\[(.*)\]$/, '$1').replace(/%.*/, '')}]` : host}`).hostname;
  } catch {
    return undefined;
  }
  const mapped = /^\[::ffff:(\w+):(\w+)\]$/.exec(name);
  if (!mapped) return name.replace(/(?<=[^.])\.$/, '');
  const [high, low] = [Number.parseInt(mapped[1]!, 16), Number.parseInt(mapped[2]!, 16)];
  return `${high >> 8}.${high & 255}.${low >> 8}.${low & 255}`;
}

/** A canonical address as 128 bits, with IPv4 in its mapped range. Undefined for a name. */
export function addressBits(host: string): bigint | undefined {
  if (/^\d+\.\d+\.\d+\.\d+$/.test(host))
    return host.split('.').reduce((sum, part) => (sum << 8n) | BigInt(part), 0xffffn);
  if (!host.startsWith('[')) return undefined;
  const halves = host.slice(1, -1).split('::');
  const [head = [], tail = []] = halves.map((half) => (half === '' ? [] : half.split(':')));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups.reduce((sum, group) => (sum << 16n) | BigInt(`0x${group}`), 0n);
}

/** Reads `[listen:|dns:]host[:port]`, `:port` or a subnet. Undefined if it is none of them. */
export function parseAddressRule(entry: string): AddressRule | undefined {
  // "dns:53" is a host named dns.
  const [, prefix, rest = entry] = /^(listen|dns):(?!\d+$)(.+)$/s.exec(entry) ?? [];
  const scope = (prefix ?? 'any') as AddressRule['scope'];

  const [, base, length] = /^([^/]+)\/(\d{1,3})$/.exec(rest) ?? [];
  if (base !== undefined) {
    const host = canonicalHost(base);
    const prefixBits = Number(length) + (base.includes(':') ? 0 : 96);
    if (host === undefined || addressBits(host) === undefined || prefixBits > 128) return undefined;
    return { scope, host, port: undefined, prefixBits };
  }

  const [, name, digits] = /^(\[[^\]]+\]|[^:]*)(?::(\d{1,5}))?$/.exec(rest) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  // A bare number is a forgotten colon far more often than an address.
  if (name === undefined || rest === '' || /^\d+$/.test(name) || (port ?? 0) > 65_535) return undefined;
  if (name === '' || name === '*') return { scope, host: '*', port, prefixBits: undefined };
  const wildcard = name.startsWith('*.') ? '*.' : '';
  const host = canonicalHost(name.slice(wildcard.length));
  if (host === undefined || /[,;'"]/.test(host)) return undefined;
  return { scope, host: wildcard + host, port, prefixBits: undefined };
}

/** Whether a rule covers a canonical host. */
export function namesHost(rule: AddressRule, host: string): boolean {
  if (rule.prefixBits !== undefined) {
    const [bits, shift] = [addressBits(host), BigInt(128 - rule.prefixBits)];
    return bits !== undefined && bits >> shift === addressBits(rule.host)! >> shift;
  }
  if (rule.host.startsWith('*.')) return host.endsWith(rule.host.slice(1)) || host === rule.host.slice(2);
  return rule.host === '*' || rule.host === host;
}

/** An IP address in its one spelling. Unlike a URL, this takes IPv4 only as four decimal numbers. */
export function canonicalAddress(text: string): string | undefined {
  const host = canonicalHost(text);
  return text.includes(':') || (host === text && addressBits(text) !== undefined) ? host : undefined;
}

/** Reads an IP address, or a range such as `10.0.0.0/8`. */
export function parseSubnet(text: string): AddressRule | undefined {
  const [, address = '', prefix] = /^([^/%[]+)(\/\d{1,3})?$/.exec(text.trim()) ?? [];
  if (canonicalAddress(address) === undefined) return undefined;
  return parseAddressRule(address + (prefix ?? (address.includes(':') ? '/128' : '/32')));
}

export const isInSubnets = (address: string, subnets: readonly AddressRule[]): boolean =>
  subnets.some((subnet) => namesHost(subnet, address));

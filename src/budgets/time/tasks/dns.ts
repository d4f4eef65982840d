// dns.lookup and lookupService run on a pool of their own, so that a silent name server holds up nobody else.
import { domainToASCII } from 'node:url';
import { type AnyFunction, apply } from '../../../kernel/primordials.js';
import { nodeBinding } from '../../../host/bindings.js';
import { wrap } from '../../../host/wrap.js';
import { taskBudget } from './limits.js';
import { native } from './native.js';
import { type Start, tracedTerms, runTask } from './pool.js';

interface Request {
  oncomplete: AnyFunction;
  callback?: AnyFunction;
  reject?: AnyFunction;
}

interface Binding {
  getaddrinfo(request: Request, host: string, family: number, flags: number, order: number): number;
  getnameinfo(request: Request, address: string, port: number): number;
  DNS_ORDER_IPV4_FIRST: number;
  DNS_ORDER_IPV6_FIRST: number;
}

const NO_DATA = -3007;
const binding = nodeBinding<Binding>('cares_wrap');
const { getaddrinfo, getnameinfo } = binding;

/**
 * Node lists a request as active until it is dispatched and answered. So once the pool has the answer, the request
 * makes a trivial lookup, and the answer takes the place of its result.
 */
function answer(request: Request, results: unknown[]): void {
  const { oncomplete } = request;
  request.oncomplete = () => apply(oncomplete, request, results);
  if (getaddrinfo(request, '127.0.0.1', 4, 0, 0) !== 0) request.oncomplete();
}

function look(operation: string, request: Request, start: Start, finish: (error: number, lines: string[]) => void): 0 {
  runTask({ operation }, tracedTerms(), start, (timeout, reply) => {
    if (timeout) return (request.reject ?? request.callback)!(timeout);
    const lines = reply.bytes.toString('latin1').split('\n').slice(0, -1);
    finish(lines.length === 0 ? reply.result || NO_DATA : 0, lines);
  });
  return 0;
}

function sorted(addresses: string[], order: number): string[] {
  if (order !== binding.DNS_ORDER_IPV4_FIRST && order !== binding.DNS_ORDER_IPV6_FIRST) return addresses;
  const rank = (address: string): number => Number(address.includes(':') === (order === binding.DNS_ORDER_IPV4_FIRST));
  return addresses.sort((a, b) => rank(a) - rank(b));
}

/** Undefined for a name that Node rejects without asking anyone. */
function asciiName(host: string): string | undefined {
  const isAscii = Buffer.byteLength(host) === host.length;
  const name = isAscii ? host.toLowerCase() : domainToASCII(host);
  return name.length > 0 && name.length < 256 ? name : undefined;
}

export function guard(): void {
  wrap(binding, 'getaddrinfo', () => (request, host, family, flags, order) => {
    const name = taskBudget() === Infinity ? undefined : asciiName(host);
    if (name === undefined) return getaddrinfo(request, host, family, flags, order);
    const start: Start = (...ticket) => native.lookup(...ticket, name, family, flags);
    return look('dns.lookup', request, start, (error, addresses) =>
      answer(request, [error, error ? null : sorted(addresses, order)]),
    );
  });
  wrap(binding, 'getnameinfo', () => (request, address, port) => {
    if (taskBudget() === Infinity) return getnameinfo(request, address, port);
    const start: Start = (...ticket) => native.lookupService(...ticket, address, String(port));
    return look('dns.lookupService', request, start, (error, names) => request.oncomplete(error, ...names));
  });
}

import type { Socket } from 'node:dgram';
import { addressUse, datagramConnectUse, datagramSendUse, textOr } from '../../io/network-uses.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { callAt, check, runInCall } from '../authority.js';
import type { Use } from '../../io/use.js';
import { checkAddress } from './addresses.js';
import { before, guard } from './inspect.js';

type Datagrams = Socket & { type: string };

const { nextTick } = process;

/** Sending binds a port of the kernel's choice, which needs no leave to listen. */
let sending = 0;

function guardMethod(
  prototype: object,
  key: string,
  useOf: (socket: Datagrams, args: unknown[]) => Use | undefined,
): void {
  guard(prototype, key, (next: AnyFunction) => {
    return function checked(this: Datagrams, ...args: unknown[]): unknown {
      if (key === 'bind' && sending > 0) return apply(next, this, args);
      const call = callAt(checked, 'net');
      const use = call.actor.exempt ? undefined : useOf(this, args);
      const error = use && checkAddress(call, use, checked);
      if (error && key.endsWith('Sync')) throw error;
      if (error) {
        const callback = key === 'bind' ? undefined : args.findLast((value) => typeof value === 'function');
        nextTick(callback ?? ((failure: Error) => this.emit('error', failure)), error);
        return key === 'bind' ? this : undefined;
      }
      const sends = Number(!key.startsWith('bind'));
      sending += sends;
      try {
        return runInCall(call, next, this, args);
      } finally {
        sending -= sends;
      }
    };
  });
}

function bindUse(_: Datagrams, args: unknown[]): Use | undefined {
  if (typeof args[0] !== 'object' || args[0] === null) {
    return addressUse('listen', textOr(args[1], '0.0.0.0'), typeof args[0] === 'function' ? 0 : args[0]);
  }
  if ('recvStart' in args[0]) return undefined;
  const { fd, port, address } = (args[0] = { ...args[0] }) as Record<string, unknown>;
  return Number.isInteger(fd) && (fd as number) > 0
    ? undefined
    : addressUse('listen', textOr(address, '0.0.0.0'), port);
}

export function guardDatagrams(dgram: typeof import('node:dgram')): void {
  const { prototype } = dgram.Socket;
  for (const key of ['bind', 'bindSync']) guardMethod(prototype, key, bindUse);
  for (const key of ['connect', 'connectSync']) guardMethod(prototype, key, datagramConnectUse);
  guardMethod(prototype, 'send', datagramSendUse);
  before(dgram, '_createSocketHandle', (checked, [host, port]) => {
    const error = check(callAt(checked, 'net'), addressUse('listen', textOr(host, '0.0.0.0'), port), checked);
    if (error) throw error;
  });
}

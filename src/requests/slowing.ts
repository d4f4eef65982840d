// Holds back the reply to a request that was cut short at a hot spot, once its client has had several such replies.
// Only that reply waits. Behind a proxy the connection's next request may be an honest client's.
import type { Duplex } from 'node:stream';
import type { Owner } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply, defineProperty } from '../kernel/primordials.js';
import { Pacer } from './pacer.js';

const pacer = new Pacer();
const isCounted = hiddenField<true>();

function setMethod(holder: object, name: string, value: AnyFunction): void {
  defineProperty(holder, name, { value, writable: true, configurable: true });
}

/** The program answers as it likes, and finds only that its client is slow to read. */
function holdNextWrite(stream: Duplex): void {
  const methods = { _write: stream._write, _writev: stream._writev } as Record<string, AnyFunction | undefined>;
  const names = Object.keys(methods).filter((name) => methods[name]);
  for (const name of names) {
    setMethod(stream, name, (...args) => {
      for (const each of names) setMethod(stream, each, methods[each]!);
      pacer.hold(() => void (stream.destroyed ? (args.at(-1) as AnyFunction)() : apply(methods[name]!, stream, args)));
    });
  }
}

export function slowRepeatedFailures(owner: Owner): void {
  const { kind, stream, connection } = owner;
  const { socket, current } = connection;
  if (kind !== 'request' || !socket || isCounted.get(owner)) return;
  isCounted.set(owner, true);
  // An HTTP/1 socket that is still serving an earlier request would hold that one's reply.
  if (pacer.spend(socket.remoteAddress) && (stream || current === owner)) holdNextWrite(stream ?? socket);
}

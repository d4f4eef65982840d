// Runs each tick for the owner that queued it. While a body is arriving Node runs ticks from inside its parser, so
// what they throw has to be contained before the parser sees it.
import type { IncomingMessage } from 'node:http';
import { nodeCarriesLocals } from '../host/continuation-local.js';
import { wrap } from '../host/wrap.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { tickFor } from './emit.js';
import { RareRequests, inheritedOwner } from './owner.js';

const arriving = new RareRequests(({ request }) => request?.complete === true);

/** Call it as an HTTP/1 request arrives. */
export function noteBody(owner: Owner, request: IncomingMessage): void {
  const headers = request.headers as Record<'content-length' | 'transfer-encoding', unknown> | undefined;
  if (nodeCarriesLocals && (headers?.['content-length'] ?? headers?.['transfer-encoding'])) arriving.add(owner);
}

/** A request queues half a dozen ticks, so this is one plain function that V8 can inline. */
function queueingForOwner(queue: AnyFunction): AnyFunction {
  function queueForOwner(callback: unknown, ...args: unknown[]): void {
    const owner = inheritedOwner();
    if (owner !== undefined && typeof callback === 'function') queue(tickFor, owner, callback, args);
    else apply(queue, process, arguments);
  }
  return function nextTick(): void {
    if (nodeCarriesLocals && !arriving.mayHaveAny()) apply(queue, process, arguments);
    else apply(queueForOwner, process, arguments);
  };
}

export const followTicks = (): void => void wrap(process, 'nextTick', queueingForOwner);

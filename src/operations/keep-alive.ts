import type { Socket } from 'node:net';
import { whenBuiltinLoads } from '../host/builtins.js';
import { aroundEmit } from '../host/wrap.js';
import { apply } from '../kernel/primordials.js';
import { now } from './schedule.js';

/** Node's timers can run this much later than the stall that delayed them is noted. */
const SLACK_MS = 1000;

let stalledAt: number | undefined;
/** How much each socket had read when it was last spared. */
const spared = new WeakMap<Socket, number>();

/** Gives an idle HTTP connection whose timer expired during a stall one more period. */
function spare(socket: Socket & { server?: unknown; parser?: unknown; _httpMessage?: unknown }): boolean {
  if (!socket.server || !socket.parser || socket._httpMessage || !socket.timeout) return false;
  if (now() - stalledAt! > socket.timeout + SLACK_MS || spared.get(socket) === socket.bytesRead) return false;
  spared.set(socket, socket.bytesRead);
  socket.setTimeout(socket.timeout);
  return true;
}

/**
 * After a run of stalls, Node runs its timers before it reads its sockets. It would close keep-alive connections
 * as idle, though honest requests are waiting on them.
 */
export function noteStall(): void {
  if (stalledAt === undefined) {
    whenBuiltinLoads<typeof import('node:net')>('net', ({ Socket }) =>
      // The server gets this event too, but a tracer that has wrapped its `emit` by now would never call a later wrapper.
      aroundEmit(Socket.prototype, (emit, socket, args) =>
        args[0] === 'timeout' && spare(socket as Socket) ? true : apply(emit, socket, args),
      ),
    );
  }
  stalledAt = now();
}

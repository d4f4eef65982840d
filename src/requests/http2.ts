// Gives each stream of an HTTP/2 session an owner, whether the program listens for 'stream' or for 'request'.
import type { EventEmitter } from 'node:events';
import type { IncomingHttpHeaders, ServerHttp2Session, ServerHttp2Stream } from 'node:http2';
import { aroundEmit } from '../host/wrap.js';
import type { Connection, Owner } from '../kernel/events.js';
import { apply } from '../kernel/primordials.js';
import { connectionOf } from './connections.js';
import { emitFor } from './emit.js';
import { noteHttp2Stream } from './false-success.js';
import { passesGates } from './gates.js';
import { createOwner, endRequest, ownerOf, setOwner } from './owner.js';

function ownStream(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, connection: Connection): Owner {
  const owner = createOwner('request', connection, headers[':method'] ?? '', headers[':path'] ?? '');
  owner.stream = stream;
  connection.others.push(owner);
  setOwner(stream, owner);
  noteHttp2Stream(stream);
  aroundEmit(stream, (emit, _, args) => {
    try {
      return emitFor(owner, emit, stream, args, false);
    } finally {
      if (args[0] === 'close') endRequest(owner);
    }
  });
  return owner;
}

export function ownSession(session: ServerHttp2Session, server: object): void {
  const { socket } = session;
  const connection = connectionOf(socket);
  const own = ownerOf(socket);
  aroundEmit(session, (emit, _, args) => {
    if (args[0] !== 'stream') return own ? emitFor(own, emit, session, args, false) : apply(emit, session, args);
    const headers = args[2] as IncomingHttpHeaders;
    const owner = ownStream(args[1] as ServerHttp2Stream, headers, connection);
    // Where the stream becomes a 'request' event, the gates see it then, and can show the request to a key function.
    const isLeftToGates = (server as EventEmitter).listenerCount('request') > 0;
    return isLeftToGates || passesGates(owner, headers) ? emitFor(owner, emit, session, args, true) : true;
  });
}

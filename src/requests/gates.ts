// Lets a feature see each new owner before any of the program's code does.
import type { IncomingHttpHeaders } from 'node:http';
import type { Owner } from '../kernel/events.js';

/** It returns true once it has turned the client away itself. `headers` are those of a stream that has no request. */
export type RequestGate = (owner: Owner, headers: IncomingHttpHeaders | undefined) => boolean;

const gates: RequestGate[] = [];

export function addRequestGate(gate: RequestGate): void {
  gates.push(gate);
}

export function passesGates(owner: Owner, headers?: IncomingHttpHeaders): boolean {
  for (let index = 0; index < gates.length; index++) if (gates[index]!(owner, headers)) return false;
  return true;
}

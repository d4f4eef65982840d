import type { IncomingMessage } from 'node:http';
import { StanchionError, TimeoutError } from '../../kernel/errors.js';
import { warn } from '../../kernel/events.js';
import { printable } from '../../kernel/printable.js';

/** Names a request's client, such as by a verified user id. With no name, the client's address is used. */
export type OffenderKey = (request: IncomingMessage) => string | number | bigint | null | undefined;

const MAX_STALLERS = 4096;

let keyFunction: OffenderKey | undefined;
/** The function runs before the ban check, so an address that made it time out must not reach it again. */
const stalledBy = new Set<string | undefined>();

/** A name may be a secret, such as an API key, so only its digest is kept, logged or shared. */
export function digestKey(name: string): string {
  return `key:${process.getBuiltinModule('node:crypto').hash('sha256', name).slice(0, 24)}`;
}

/** Bans clients by the name that `key` gives them. It sees each request before the program does. */
export function setOffenderKey(key: OffenderKey): void {
  if (typeof key !== 'function') {
    throw new StanchionError('ERR_STANCHION_OFFENDER_KEY', 'The offender key must be a function of the request.');
  }
  keyFunction = key;
}

export function keyModuleError(file: string, problem: string): StanchionError {
  const remedy = 'offenders.key must name a module whose default export is a function of the request.';
  return new StanchionError('ERR_STANCHION_OFFENDER_KEY', printable(`${file} ${problem}. ${remedy}`));
}

export function loadKeyModule(file: string): void {
  let exported: unknown;
  try {
    const loaded = require(file) as { default?: unknown } | undefined;
    exported = loaded?.default ?? loaded;
  } catch (error) {
    throw keyModuleError(file, `failed to load: ${String(error).split('\n')[0]}`);
  }
  if (typeof exported !== 'function') throw keyModuleError(file, 'exports no function');
  keyFunction = exported as OffenderKey;
}

export function customKey(request: IncomingMessage, address: string | undefined): string | undefined {
  if (!keyFunction || stalledBy.has(address)) return undefined;
  let problem: string;
  try {
    const name: unknown = keyFunction(request);
    if (name == null || name === '' || name === false || Number.isNaN(name)) return undefined;
    if (typeof name === 'string' || typeof name === 'number' || typeof name === 'bigint') return digestKey(`${name}`);
    if (name instanceof Promise) name.catch(Boolean);
    problem = `returned ${name instanceof Promise ? 'a promise' : `a value of type ${typeof name}`}`;
  } catch (error) {
    if (error instanceof TimeoutError && address !== undefined) {
      if (stalledBy.size >= MAX_STALLERS) stalledBy.clear();
      stalledBy.add(address);
    }
    // Its message may quote a token.
    problem = `threw ${error instanceof Error ? error.name : 'a value'}`;
  }
  const remedy = 'Have it return a string, a number or undefined. Such requests are keyed by address.';
  warn('STANCHION_OFFENDER_KEY_FAILED', `The offender key function ${problem}. ${remedy}`);
  return undefined;
}

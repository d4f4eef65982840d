// The `env` permission. `process.env` becomes a proxy that never gives a wrong answer in silence: a use of a variable
// by name either works or throws, unless a `deny` entry hides it. A listing holds only what its reader may read, since
// libraries list them all and do not expect an error.
import type { Use } from '../../io/use.js';
import { publish } from '../../kernel/events.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { authority, callBy, check } from '../authority.js';
import { core } from '../sealed-realm.js';
import type { Refusal } from '../judge/judge.js';
import type { Principal } from '../judge/principals.js';
import { hasLoadedVariable, hasSetWholeFile } from './env-files.js';
import { before } from './inspect.js';

/** Never handed to the program once the guard is on. */
export const realEnv = process.env;

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys, set } = Reflect;
const { hasOwn } = Object;
const MOST_REMEMBERED = 4096;
const MISSES_LOOKED_UP = 256;
/** These pass the whole environment to a child, which the `run` or `worker` permission has allowed. */
const STARTS_CHILDREN = /^node:(child_process|internal\/(cluster\/|worker|process\/per_thread|test_runner\/runner))/;

/** These describe the terminal. Libraries read them only when there is one, which a learning run may not have had. */
const TERMINAL = /^(TERM|COLORTERM|TERM_PROGRAM|TERM_PROGRAM_VERSION|FORCE_COLOR|NO_COLOR|CI)$/;
/** Variables that start so have no more to do with each other than any two. */
const COMMON_PREFIXES = /^(node|npm|no|force|term|stanchion)$/i;
/** A reader of this many listed variables, and of most of the list, is copying it. */
const FEWEST_IN_COPY = 8;

const EVERY_VARIABLE: Use = { permission: 'env', kind: 'anything', resource: 'every variable' };
const variable = (resource: string): Use => ({ permission: 'env', kind: 'name', resource });
const setting = (resource: string): Use => ({ permission: 'env', kind: 'setting', resource });

/** Why `actor` may not use a variable, if it may not. A `deny` entry or a flag beats what is allowed here. */
function refusalOf(actor: Principal, use: Use, trap: AnyFunction): Refusal['reason'] | undefined {
  const reason = authority.judge.refusal(actor, use, trap)?.reason;
  if (reason !== 'no-grant' || authority.learning) return reason;
  const isFree = use.kind === 'name' && core.matches(TERMINAL, use.resource);
  return isFree || hasLoadedVariable(actor, use.resource) ? undefined : reason;
}

const isHidden = (reason: Refusal['reason']): boolean => reason === 'denied' || reason === 'hidden-by-flag';

const holds = (actor: Principal, name: string, trap: AnyFunction): boolean =>
  refusalOf(actor, variable(name), trap) === undefined;

/** Stanchion's own variables carry the policy to Workers, so no grant lets a package change them. */
function refuseOwnVariable(actor: Principal, resource: string, trap: AnyFunction): void {
  const { logDenial } = require('../denial.js') as typeof import('../denial.js');
  const problem = `${actor.name} may not change ${resource}, which Stanchion reads before the program starts`;
  const fix = 'Set it in the environment of the stanchion command, or use stanchion.json';
  const error = logDenial({ package: actor.name, permission: 'env', resource }, problem, fix, callBy(actor, trap));
  if (authority.enforcing) throw error;
}

const prefixOf = (name: string): string => name.split('_', 1)[0]!;

/**
 * A library that searches the list for its own prefix never asks for a variable that the list lacks, so no error can
 * tell of it. A likely one shares its prefix with a variable that the library does hold.
 */
function findMissedVariables(actor: Principal, all: string[], listed: string[], trap: AnyFunction): string[] {
  const prefixes = new Set(listed.map(prefixOf));
  const granted = authority.principals.policy?.packages?.get(actor.name)?.env;
  for (const name of Array.isArray(granted) ? granted : []) prefixes.add(prefixOf(name));
  return all.filter((name) => {
    const prefix = prefixOf(name);
    const isRelated = prefix !== '' && prefixes.has(prefix) && !core.matches(COMMON_PREFIXES, prefix);
    return isRelated && refusalOf(actor, variable(name), trap) === 'no-grant';
  });
}

export function visibleVariables(actor: Principal, trap: AnyFunction): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(realEnv).filter(([name]) => !authority.enforcing || holds(actor, name, trap)),
  );
}

/** A proxy cannot be cloned. This copies the environment where it is `value` itself, or its `env`. */
export function cloneable(value: unknown): unknown {
  if (value === process.env) return { ...process.env };
  const holdsEnv = Object(value) === value && getOwnPropertyDescriptor(value as object, 'env')?.value === process.env;
  return holdsEnv ? { ...(value as object), env: { ...process.env } } : value;
}

export function guardEnvironment(hasExceptions: boolean): void {
  const reported = new Set<string>();
  const misses = new Map<string, number>();
  const listers = new Set<Principal>();
  /** Unless enforcing: the names that the last enumeration gave, and how many of them have been read since. */
  let listing: { actor: Principal; unread: Set<string>; read: number } | undefined;

  /** What raises no error is reported once, as some variables are read on every request. */
  function reportOnce(actor: Principal, use: Use, trap: AnyFunction): void {
    if (!authority.learning) {
      // Each package that a shared helper works for needs the grant.
      const holder = authority.judge.refusal(actor, use, trap)?.principal.name;
      const key = `${actor.kind} ${actor.name} ${holder} ${use.resource}`;
      if (reported.has(key) || reported.size >= MOST_REMEMBERED) return;
      reported.add(key);
    }
    check(callBy(actor, trap), use);
  }

  function warnOfMissedVariables(actor: Principal, all: string[], listed: string[], trap: AnyFunction): void {
    listers.add(actor);
    const missed = findMissedVariables(actor, all, listed, trap).slice(0, 10);
    if (missed.length === 0) return;
    const message = `${actor.name} listed the variables and was not shown ${missed.join(', ')}. Add each to its env or its deny.env.`;
    publish('warning', { code: 'STANCHION_UNLISTED_VARIABLE', message, package: actor.name });
  }

  /** An unset variable looks the same to all. Only its first readers are looked up, to note whose grant is in use. */
  function isOftenMissed(key: string): boolean {
    if (authority.learning) return false;
    const count = misses.get(key) ?? 0;
    if (count === MISSES_LOOKED_UP) return true;
    if (count > 0 || misses.size < MOST_REMEMBERED) misses.set(key, count + 1);
    return false;
  }

  /** Which variables there are differs between machines, so whoever copies them needs them all. */
  function noteCopying(actor: Principal, key: string, trap: AnyFunction): void {
    if (listing?.actor !== actor || !listing.unread.delete(key)) return;
    const [read, left] = [++listing.read, listing.unread.size];
    if (left === 0 || (read >= FEWEST_IN_COPY && read > left)) reportOnce(actor, EVERY_VARIABLE, trap);
  }

  function learnRead(actor: Principal, key: string, trap: AnyFunction, isValue: boolean): void {
    if (!isValue && listing?.actor === actor && listing.unread.has(key)) return;
    // A loader asks whether each variable of its file is set already.
    if (isValue || actor.kind === 'app' || !hasLoadedVariable(actor, key)) reportOnce(actor, variable(key), trap);
  }

  /** False if the variable is hidden. Throws if it is set and the caller has no grant for it. */
  function mayRead(key: string, trap: AnyFunction, isValue: boolean): boolean {
    if (key === 'NODE_ENV' && !hasExceptions) return true;
    const isSet = hasOwn(realEnv, key);
    if (!isSet && isOftenMissed(key)) return true;
    const actor = authority.stack.userOfVariable(trap, key, false);
    if (actor.exempt) return true;
    if (isValue) noteCopying(actor, key, trap);
    if (authority.learning) return (learnRead(actor, key, trap, isValue), true);
    const reason = refusalOf(actor, variable(key), trap);
    if (!reason || !isSet) return true;
    if (authority.enforcing && !isHidden(reason)) throw check(callBy(actor, trap), variable(key));
    // In audit mode a listing holds every name, and V8 asks for the descriptor of each.
    if (isValue || listing?.actor !== actor) reportOnce(actor, variable(key), trap);
    return !authority.enforcing;
  }

  /** False if there is nothing to do. Throws if the caller may not make the change. No `value` means a deletion. */
  function mayWrite(key: string | symbol, trap: AnyFunction, value?: { value?: unknown }): boolean {
    if (typeof key === 'symbol') return true;
    const actor = authority.stack.userOfVariable(trap, key, true);
    if (actor.exempt) return true;
    const changes = value !== undefined || hasOwn(realEnv, key);
    if (key.startsWith('STANCHION_')) {
      // Code that puts back a saved copy of the environment assigns these too.
      const isSame = hasOwn(realEnv, key) && value?.value === realEnv[key];
      if (!changes || (isSame && (authority.learning || holds(actor, key, trap)))) return false;
      // An app that is recorded only in case it is a bundle will be free to do this.
      if (!authority.learning || actor.kind !== 'app') refuseOwnVariable(actor, key, trap);
      return true;
    }
    if (authority.learning) {
      if (hasLoadedVariable(actor, key)) return true;
    } else {
      const reason = refusalOf(actor, setting(key), trap);
      if (!reason || !changes) return true;
      // A hidden variable looks unset, and deleting one that is unset does nothing.
      if (!value && isHidden(reason) && authority.enforcing) return false;
    }
    if (!authority.enforcing && value && hasSetWholeFile(actor, key)) reportOnce(actor, EVERY_VARIABLE, trap);
    const error = check(callBy(actor, trap), setting(key));
    if (error) throw error;
    return true;
  }

  const isInherited = (key: string | symbol): boolean =>
    typeof key === 'symbol' || (key in Object.prototype && !hasOwn(realEnv, key));
  const isProbe = (key: string): boolean =>
    (key === 'then' || key === 'toJSON' || key === '__esModule') && !hasOwn(realEnv, key);
  const isOpen = (key: string | symbol): boolean => isInherited(key) || isProbe(key as string);

  const handler: ProxyHandler<object> = {
    get: (_, key) => (isOpen(key) || mayRead(key as string, handler.get!, true) ? realEnv[key as string] : undefined),
    has: (_, key) => (isOpen(key) || mayRead(key as string, handler.has!, false)) && key in realEnv,
    getOwnPropertyDescriptor: (_, key) =>
      isOpen(key) || mayRead(key as string, handler.getOwnPropertyDescriptor!, false)
        ? getOwnPropertyDescriptor(realEnv, key)
        : undefined,
    ownKeys() {
      const trap = handler.ownKeys!;
      const names = ownKeys(realEnv) as string[];
      const actor = authority.stack.caller(trap);
      if (actor.exempt || core.matches(STARTS_CHILDREN, authority.stack.callingScript(trap) ?? '')) return names;
      if (!authority.enforcing) {
        listing = { actor, unread: new Set(names.filter((name) => name !== 'NODE_ENV')), read: 0 };
        return names;
      }
      const visible = names.filter((name) => holds(actor, name, trap));
      if (!listers.has(actor)) warnOfMissedVariables(actor, names, visible, trap);
      return visible;
    },
    set(_, key, value, receiver) {
      if (receiver !== env) return set({}, key, value, receiver);
      return !mayWrite(key, handler.set!, { value }) || set(realEnv, key, value);
    },
    defineProperty: (_, key, descriptor) =>
      !mayWrite(key, handler.defineProperty!, descriptor) || defineProperty(realEnv, key, descriptor),
    deleteProperty: (_, key) => !mayWrite(key, handler.deleteProperty!) || deleteProperty(realEnv, key),
  };

  // `util.inspect` looks past a proxy to its target, so the target holds nothing.
  const target = Object.create({
    [Symbol.for('nodejs.util.inspect.custom')]: function inspect(): object {
      return visibleVariables(authority.stack.caller(inspect), inspect);
    },
  }) as object;
  handler.getPrototypeOf = () => Object.getPrototypeOf(realEnv) as object;
  handler.preventExtensions = () => false;
  const env = new Proxy(target, handler) as NodeJS.ProcessEnv;
  process.env = env;
  before(globalThis, 'structuredClone', (_, args) => {
    if (args.length > 0) args[0] = cloneable(args[0]);
  });
}

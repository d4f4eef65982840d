import type { AnyFunction } from '../../kernel/primordials.js';
import { authority, callBy, check } from '../authority.js';
import type { Principal } from '../judge/principals.js';
import type { Use } from '../../io/use.js';
import { before } from './inspect.js';

/** Never handed to the program once the guard is on. */
export const realEnv = process.env;

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys, set } = Reflect;
const { hasOwn } = Object;
const MOST_REMEMBERED = 4096;
const MISSES_LOOKED_UP = 256;
/** These pass the whole environment to a child, which the `run` or `worker` permission has allowed. */
const STARTS_CHILDREN = /^node:(child_process|internal\/(cluster\/|worker|process\/per_thread|test_runner\/runner))/;

const variable = (resource: string): Use => ({ permission: 'env', kind: 'name', resource });

const holds = (actor: Principal, name: string, trap: AnyFunction): boolean =>
  authority.judge.refusal(actor, variable(name), trap) === undefined;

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

/** Variables that may not be read look unset, since libraries enumerate them all and do not expect an error. */
export function guardEnvironment(hasExceptions: boolean): void {
  const reported = new Set<string>();
  const misses = new Map<string, number>();
  /** The names that the last enumeration gave and that have not been read since. */
  let listing: { actor: Principal; unread: Set<PropertyKey>; size: number } | undefined;

  /** Each variable is reported once, as some are read on every request. */
  function permits(actor: Principal, name: string, trap: AnyFunction, matters: boolean): boolean {
    if (holds(actor, name, trap)) return true;
    const key = `${actor.kind} ${actor.name} ${name}`;
    // Hiding a variable that is unset changes nothing, but it may be set where a learned policy is used.
    if (
      (matters || authority.learning) &&
      (authority.learning || !reported.has(key)) &&
      reported.size < MOST_REMEMBERED
    ) {
      reported.add(key);
      check(callBy(actor, trap), variable(name));
    }
    return !authority.enforcing;
  }

  /** An unset variable looks the same to all. Only its first readers are looked up, to note whose grant is in use. */
  function isOftenMissed(key: string): boolean {
    if (authority.learning) return false;
    const count = misses.get(key) ?? 0;
    if (count === MISSES_LOOKED_UP) return true;
    if (count > 0 || misses.size < MOST_REMEMBERED) misses.set(key, count + 1);
    return false;
  }

  function mayRead(key: string, trap: AnyFunction, isValue: boolean): boolean {
    if (key === 'NODE_ENV' && !hasExceptions) return true;
    const isSet = hasOwn(realEnv, key);
    if (!isSet && isOftenMissed(key)) return true;
    const actor = authority.stack.userOfVariable(trap, key, false);
    if (actor.exempt) return true;
    if (listing?.actor === actor && listing.unread.has(key)) {
      if (!isValue) return !authority.enforcing || holds(actor, key, trap);
      listing.unread.delete(key);
      // It has copied them all, and which there are differs from one machine to the next.
      if (listing.unread.size === 0 && listing.size > 1 && authority.learning) {
        check(callBy(actor, trap), { permission: 'env', kind: 'anything', resource: 'every variable' });
      }
    }
    return permits(actor, key, trap, isSet);
  }

  function mayWrite(key: string | symbol, trap: AnyFunction, changes: boolean): boolean {
    if (typeof key === 'symbol') return true;
    const actor = authority.stack.userOfVariable(trap, key, true);
    if (actor.exempt) return true;
    // These carry the policy to Workers.
    if (key.startsWith('STANCHION_')) return !authority.enforcing;
    const use: Use = { permission: 'env', kind: 'setting', resource: key };
    if (!changes && !authority.learning) return authority.judge.refusal(actor, use, trap) === undefined;
    return check(callBy(actor, trap), use) === undefined;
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
      if (actor.exempt || STARTS_CHILDREN.test(authority.stack.callingScript(trap) ?? '')) return names;
      const visible = authority.enforcing ? names.filter((name) => holds(actor, name, trap)) : names;
      listing = { actor, unread: new Set(visible.filter((name) => name !== 'NODE_ENV')), size: visible.length };
      return visible;
    },
    set(_, key, value, receiver) {
      if (receiver !== env) return set({}, key, value, receiver);
      return !mayWrite(key, handler.set!, true) || set(realEnv, key, value);
    },
    defineProperty: (_, key, descriptor) =>
      !mayWrite(key, handler.defineProperty!, true) || defineProperty(realEnv, key, descriptor),
    deleteProperty: (_, key) => !mayWrite(key, handler.deleteProperty!, key in realEnv) || deleteProperty(realEnv, key),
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

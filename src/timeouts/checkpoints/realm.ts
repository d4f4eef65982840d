import type { Interrupt } from '../../host/interrupt.js';
import { ALARM, CHECK, CHECKPOINTS } from './text.js';

/**
 * Makes `Function.prototype.toString` give the original text, since libraries send it to browsers and Workers.
 * It is compiled in each realm from its own text, so it refers to nothing outside itself.
 */
export function hideCheckpoints(mark: string, ...checkpoints: string[]): object {
  const { prototype } = (() => {}).constructor;
  const original = prototype.toString as () => string;
  const textOf = original.call.bind(original) as (fn: unknown) => string;
  const replaceAll = original.call.bind(''.replaceAll) as (text: string, from: string, to: string) => string;
  const includes = original.call.bind(''.includes) as (text: string, part: string) => boolean;
  const { toString } = {
    toString(this: unknown): string {
      let text = textOf(this === toString ? original : this);
      if (!includes(text, mark)) return text;
      for (let kind = 0; kind < checkpoints.length; kind++) text = replaceAll(text, checkpoints[kind]!, '');
      return text;
    },
  };
  prototype.toString = toString;
  return true.constructor.prototype;
}

/** Gives a realm what checkpoints need. `hide` is that realm's copy of `hideCheckpoints`. False if it is frozen. */
export function equipRealm(native: Interrupt, hide: typeof hideCheckpoints): boolean {
  try {
    const booleanPrototype = hide(ALARM, ...CHECKPOINTS);
    const [alarm, check] = native.equip(booleanPrototype);
    Object.defineProperties(booleanPrototype, {
      [ALARM]: { value: alarm, configurable: true },
      [CHECK]: { get: check, configurable: true },
    });
    return true;
  } catch {
    return false;
  }
}

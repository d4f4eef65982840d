export interface SideTable<Value> {
  get(object: object): Value | undefined;
  set(object: object, value: Value): void;
}

export const isObject = (value: unknown): value is object =>
  typeof value === 'function' || (typeof value === 'object' && value !== null);

class Identity {
  constructor(object: object) {
    return object;
  }
}

/**
 * A WeakMap that keeps each value in a private field of its key, where no other code can see it. A WeakMap's
 * values survive young-generation collections, which would carry every request into the old generation.
 */
export function sideTable<Value>(): SideTable<Value> {
  let refused: WeakMap<object, Value> | undefined;
  class Slot extends Identity {
    #value: Value;

    constructor(object: object, value: Value) {
      super(object);
      this.#value = value;
    }

    static get(object: object): Value | undefined {
      return #value in object ? object.#value : refused?.get(object);
    }

    static set(object: object, value: Value): void {
      if (#value in object) return void (object.#value = value);
      try {
        new Slot(object, value);
      } catch {
        // Newer engines add no private field to an object that is not extensible.
        (refused ??= new WeakMap()).set(object, value);
      }
    }
  }
  return { get: Slot.get, set: Slot.set };
}

export interface HiddenField<Value> {
  get(target: object): Value | undefined;
  set(target: object, value: Value): void;
}

/** A constructor that returns another object makes its subclass add private fields to that object. */
export const Existing = function (target: object) {
  return target;
} as unknown as new (target: object) => object;

/** Like a WeakMap, but as cheap as a property, for objects that come by the million. Nothing can list or print it. */
export function hiddenField<Value>(): HiddenField<Value> {
  return class Field extends Existing {
    #value: Value | undefined;

    static get(target: object): Value | undefined {
      return #value in target ? target.#value : undefined;
    }

    static set(target: object, value: Value): void {
      (#value in target ? target : new Field(target)).#value = value;
    }
  };
}

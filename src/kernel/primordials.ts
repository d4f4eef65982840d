// Captured before any dependency loads, so that later edits to prototypes cannot bend a guard.

const { bind, call } = Function.prototype;

/** Turns a method into a function that takes its receiver first. */
export const uncurry = bind.bind(call) as <This, Args extends unknown[], Result>(
  method: (this: This, ...args: Args) => Result,
) => (self: This, ...args: Args) => Result;

export const { apply, construct, ownKeys } = Reflect;
export const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, setPrototypeOf } = Object;
export const { parse: parseJson, stringify: stringifyJson } = JSON;
export const captureStackTrace = Error.captureStackTrace;

// oxlint-disable-next-line no-explicit-any
export type AnyFunction = (this: any, ...args: any[]) => any;

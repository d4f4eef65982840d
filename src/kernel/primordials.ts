// Captured before any dependency loads, so that later edits to prototypes cannot bend a guard.

export const { apply, construct, ownKeys } = Reflect;
export const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, setPrototypeOf } = Object;
export const { parse: parseJson, stringify: stringifyJson } = JSON;
export const captureStackTrace = Error.captureStackTrace;

// oxlint-disable-next-line no-explicit-any
export type AnyFunction = (this: any, ...args: any[]) => any;

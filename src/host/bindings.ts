// Reaches the objects through which Node's own JavaScript calls its C++. Every public form of a call ends up there.
import { unguarded } from './wrap.js';

/** Runs `action` without the deprecation warning that the program itself never earned. */
export function quietly<Result>(action: () => Result): Result {
  const before = Object.getOwnPropertyDescriptor(process, 'noDeprecation');
  Reflect.set(process, 'noDeprecation', true);
  try {
    return action();
  } finally {
    if (before) Reflect.defineProperty(process, 'noDeprecation', before);
    else Reflect.deleteProperty(process, 'noDeprecation');
  }
}

const binding = unguarded((process as unknown as { binding(name: string): unknown }).binding);

/** It throws under Node's --permission. */
export const nodeBinding = <Binding>(name: string): Binding => quietly(() => binding(name)) as Binding;

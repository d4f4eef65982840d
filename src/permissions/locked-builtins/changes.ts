// Finds changes to built-ins by comparing them with an earlier state. That is how the few members which cannot be locked
// are put back, and how `learn` and audit mode see what the lock would refuse.
import { getOwnPropertyDescriptor, getPrototypeOf, ownKeys } from '../../kernel/primordials.js';
import { memberName } from './lock.js';

const { defineProperty, deleteProperty, set: assign, setPrototypeOf } = Reflect;

type Members = Record<PropertyKey, unknown>;
/** Reports each change once, by the member's full name. */
export type Comparison = (onChange: (member: string) => void) => void;

const isSame = (a: PropertyDescriptor | undefined, b: PropertyDescriptor | undefined): boolean =>
  a !== undefined && b !== undefined && Object.is(a.value, b.value) && a.get === b.get && a.set === b.set;

/** Watches every member of one object, and its prototype. */
export function watchObject(builtin: object, name: string, undoes: boolean): Comparison {
  let prototype = getPrototypeOf(builtin) as object | null;
  const members = new Map<PropertyKey, PropertyDescriptor | undefined>();
  for (const key of ownKeys(builtin)) members.set(key, getOwnPropertyDescriptor(builtin, key));

  return (onChange) => {
    if (getPrototypeOf(builtin) !== prototype) {
      if (!undoes || !setPrototypeOf(builtin, prototype)) prototype = getPrototypeOf(builtin) as object | null;
      onChange(memberName(name, '__proto__'));
    }
    for (const key of ownKeys(builtin)) if (!members.has(key)) members.set(key, undefined);
    for (const [key, before] of members) {
      const now = getOwnPropertyDescriptor(builtin, key);
      // These getters belong to a timeout that is being delivered, which takes them away again.
      const isBorrowed = name === 'RangeError.prototype' && (now?.get ?? before?.get) !== undefined;
      if (!now && !before) members.delete(key);
      else if (isBorrowed) members.set(key, now?.get ? before : now);
      else if (!isSame(before, now)) {
        const isUndone = undoes && (before ? defineProperty(builtin, key, before) : deleteProperty(builtin, key));
        if (!isUndone) members.set(key, now);
        onChange(memberName(name, key));
      }
    }
  };
}

/** Undoes swaps of the members of sealed objects that can still be assigned. It is cheap enough for each request. */
export function watchWritableMembers(sealed: [object, string][]): Comparison {
  const members = sealed.flatMap(([owner, name]) =>
    ownKeys(owner)
      .filter((key) => getOwnPropertyDescriptor(owner, key)!.writable)
      .map((key) => ({ owner: owner as Members, name, key, value: (owner as Members)[key] })),
  );
  return (onChange) => {
    for (let index = 0; index < members.length; index++) {
      const member = members[index]!;
      if (member.owner[member.key] === member.value) continue;
      if (!assign(member.owner, member.key, member.value)) member.value = member.owner[member.key];
      onChange(memberName(member.name, member.key));
    }
  };
}

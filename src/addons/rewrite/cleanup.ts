// Whether an early return would skip something that the function must still do.
import { RELEASES } from '../api/c-library.js';
import {
  type Call,
  childrenOf,
  descendants,
  type Expression,
  namesIn,
  type Node,
  type Routine,
  ungrouped,
} from '../syntax/tree.js';
import { variablesSetIn } from './placement.js';

const ALLOCATES = /^(malloc|calloc|realloc|strdup|fopen|\w+_new)$/;
const LOCKS = /(^|_)(rd|wr)?[Ll]ock$/;

const callsIn = (nodes: Node[]): Call[] =>
  nodes.flatMap((node) => descendants(node)).filter((node) => node.kind === 'call');

function allocates(value: Expression | undefined): boolean {
  const node = value && ungrouped(value);
  return node?.kind === 'cast'
    ? allocates(node.operand)
    : node?.kind === 'call' && (node.creates === 'heap' || ALLOCATES.test(node.name));
}

function rawOwners(statement: Node): string[] {
  if (statement.kind === 'declare') {
    return statement.variables
      .filter(({ type, value }) => /(\*|auto)$/.test(type) && allocates(value))
      .map(({ name }) => name);
  }
  const node = statement.kind === 'evaluate' ? statement.value : undefined;
  return node?.kind === 'assign' && node.left.kind === 'name' && allocates(node.right) ? [node.left.name] : [];
}

/** Says what a return just before `anchor` would skip, if anything. */
export function skippedCleanup(routine: Routine, ancestors: Node[], anchor: Node): string | undefined {
  const [earlier, later]: [Node[], Node[]] = [[], [anchor]];
  for (const [index, node] of ancestors.entries()) {
    if (!['block', 'case', 'label'].includes(node.kind)) continue;
    const statements = childrenOf(node);
    const position = statements.indexOf(ancestors[index + 1] ?? anchor);
    earlier.push(...statements.slice(0, position));
    later.push(...statements.slice(position + 1));
  }
  const exit = descendants(routine.body).find((node) => node.kind === 'label' && node.start > anchor.start);
  const cleansUp = exit && callsIn(later).some(({ name, start }) => start > exit.start && RELEASES.test(name));
  if (cleansUp && exit.kind === 'label') return `it leaves through goto, and a return would skip "${exit.label}:"`;

  const set = new Set(earlier.flatMap(variablesSetIn));
  for (const statement of earlier) {
    // A variable that is only declared, or starts out null, holds nothing yet.
    if (statement.kind !== 'declare') continue;
    for (const { name, value } of statement.variables) {
      const isEmpty = !value || value.kind === 'literal';
      if (isEmpty && earlier.flatMap(variablesSetIn).filter((each) => each === name).length === 1) set.delete(name);
    }
  }
  const isLocked = callsIn(earlier).some(({ name }) => LOCKS.test(name));
  for (const call of callsIn(later).filter(({ name }) => RELEASES.test(name))) {
    const held = [call.receiver, call.name.startsWith('napi_') ? call.args[1] : call.args[0]]
      .flatMap((each) => (each?.kind === 'member' || !each ? [] : namesIn(each)))
      .find((name) => set.has(name));
    if (held) return `a return would skip ${call.name} of "${held}"`;
    if (isLocked && /unlock/i.test(call.name)) return `a return would skip ${call.name}`;
  }

  const handedOver = callsIn(earlier).flatMap(({ name, receiver, args }) =>
    /^(Wrap|napi_wrap|reset|Queue|AsyncQueueWorker|(unique|shared)_ptr|push_back)$/.test(name)
      ? [receiver, ...args]
      : [],
  );
  const leaked = earlier
    .flatMap(rawOwners)
    .find((name) => !handedOver.some((each) => each && namesIn(each).includes(name)));
  return leaked && `a return would leak "${leaked}"`;
}

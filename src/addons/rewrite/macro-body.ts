// Rewrites an assertion where it is written, in the body of one of the addon's own macros.
import { infoParameter } from '../flow/analysis.js';
import type { Site } from '../flow/value.js';
import type { Program, Unit } from '../project/program.js';
import { isAssertion } from '../rules/hard-check.js';
import { COMPARISONS } from '../syntax/known-macros.js';
import { Refusal } from '../syntax/refusal.js';
import { spell, type Token, tokenize } from '../syntax/tokens.js';
import { type Call, descendants, pathTo, type Routine, type Statement } from '../syntax/tree.js';
import type { Edit } from './change.js';
import { skippedCleanup } from './cleanup.js';
import { Speech } from './dialect.js';
import { LeftAlone } from './placement.js';

const ASSERTS = /^(?:assert|CHECK|ASSERT)(?:_(EQ|NE|LT|LE|GT|GE))?$/;
const LONGEST_ASSERTION = 400;

/** The `assert` or `CHECK_EQ` in a macro's body that this call was expanded from. */
function writtenAs({ expanded }: Unit, call: Call): Token | undefined {
  let outermost: Token | undefined;
  for (let token: Token | undefined = expanded.tokenAt(call.start); token; token = token.caller) {
    if (ASSERTS.test(token.text)) outermost = token.definition;
  }
  return outermost;
}

/** A function that cannot be read may use the macro too. */
function bodyOf(routine: Routine): Statement {
  try {
    return routine.body;
  } catch (error) {
    if (!(error instanceof Refusal) && !(error instanceof RangeError)) throw error;
    throw new LeftAlone(`it is in a macro that ${routine.fullName} may use too, and that function cannot be read`);
  }
}

/** Every expansion of one assertion, since an edit of the macro changes them all. */
function expansionsOf(program: Program, written: Token): Site<Call>[] {
  return [...program.units.values()].flatMap((unit) =>
    unit.routines.flatMap((routine) =>
      descendants(bodyOf(routine)).flatMap((node) => {
        const other = node.kind === 'call' && isAssertion(node) ? writtenAs(unit, node) : undefined;
        return other?.at === written.at && other.text === written.text ? [{ unit, routine, node: node as Call }] : [];
      }),
    ),
  );
}

/** How to throw and return at a site, on one line, if that is safe there. */
function refusalAt({ unit, routine, node }: Site<Call>, message: string): string | undefined {
  const path = pathTo(routine.body, node)!;
  const isStatement = path.at(-2)!.kind === 'evaluate' && path.at(-3)?.kind === 'block';
  if (!infoParameter(routine) || !isStatement || skippedCleanup(routine, path.slice(0, -2), path.at(-2)!))
    return undefined;
  return new Speech(unit, routine).refuse(message).join(' ').replace(/ \t+/g, '');
}

/** Gives nothing unless the same early return is right wherever the macro is used. */
export function editMacroBody(
  program: Program,
  { unit }: Site,
  call: Call,
  isStatus: boolean,
): { unit: Unit; edit: Edit; uses: Site[] } | undefined {
  const written = writtenAs(unit, call);
  if (!written) return undefined;
  const homes = [...program.units.values()].filter(({ source: { text } }) => {
    const before = text.slice(Math.max(0, written.at - 8000), written.at).replace(/\\\r?\n/g, '');
    return (
      text.startsWith(written.text, written.at) && /^\s*#\s*define\b/.test(before.slice(before.lastIndexOf('\n') + 1))
    );
  });
  if (homes.length !== 1) return undefined;

  const tokens = tokenize(homes[0]!.source.text.slice(written.at, written.at + LONGEST_ASSERTION));
  const operands: Token[][] = [[]];
  let [close, depth] = [2, 0];
  for (; close < tokens.length && (depth > 0 || tokens[close]!.text !== ')'); close++) {
    const token = tokens[close]!;
    depth += token.text === '(' ? 1 : token.text === ')' ? -1 : 0;
    if (token.text === ',' && depth === 0) operands.push([]);
    else operands.at(-1)!.push(token);
  }
  const operator = COMPARISONS[ASSERTS.exec(written.text)![1] as keyof typeof COMPARISONS];
  const end = tokens[close + 1];
  if (end?.text !== ';' || operands.length !== (operator ? 2 : 1)) return undefined;
  const test = operator ? operands.map((each) => `(${spell(each)})`).join(` ${operator} `) : spell(operands[0]!);

  const uses = expansionsOf(program, written);
  const message = isStatus ? 'An argument is not valid' : `Expected ${test.replace(/[^ -~]|\?/g, '.')}`;
  const [refusal, ...others] = new Set(uses.map((use) => refusalAt(use, message)));
  if (!refusal || others.length > 0) return undefined;
  return {
    unit: homes[0]!,
    uses,
    edit: { start: written.at, end: written.at + end.at + 1, text: `if (!(${test})) { ${refusal} }` },
  };
}

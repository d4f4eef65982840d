// The texts that the rewriter's sites get. They reach their helpers through `true`, which no scope can shadow, and
// do nothing in a realm that lacks those. None changes what an `eval` returns.
export const ALARM = '$stanchionAlarm';

/** Each text stands between these two, so that it can be taken out again. */
export const OPENING = '/*stanchion*/';
export const CLOSING = '/**/';

const HELPERS = `true.${ALARM}`;
const RAISED = `${HELPERS}?.[0]`;
const ERROR = '$stanchionError';
/** Each call of a function has its own, which tells one long loop from a short one that is entered again and again. */
const RECORD = '$stanchionLoop';

const ENTRY = `${RAISED}&&${HELPERS}.enter()`;

/** A loop's number, or the name of a `catch`'s error. It is 0 where the source gives that error no name. */
type Detail = number | string;

const turn = (loop: Detail): string => `if(${RAISED}&&!(${RECORD}=${HELPERS}.turn(${RECORD},${loop})))var ${RECORD};`;
const caught = (error: Detail): string => `if(${RAISED})${HELPERS}.caught(${error || ERROR});`;
const ignored = (error: Detail, waited: number): string =>
  `}finally{if(${HELPERS}?.[1])${HELPERS}.ignored(${error || ERROR},${waited})}`;

/** By the kinds in native/crates/rewriter/src/sites.rs. */
const TEXTS: ((detail: Detail) => string)[] = [
  // A function's entry, or a loop that can have no record: in a block, before a statement, before an expression.
  () => `;if(${ENTRY});`,
  () => `if(${ENTRY});else `,
  () => `${ENTRY}?0:`,
  // A loop: in a block, before a statement.
  turn,
  (loop) => `${turn(loop)}else `,
  // The start of a `catch`, and a name for the error of one that has none.
  caught,
  () => `(${ERROR})`,
  // The start of a `catch` that ignores its error, its end, and the end of one whose `try` waits for others' work.
  (error) => `${caught(error)}try{`,
  (error) => ignored(error, 0),
  (error) => ignored(error, 1),
  // Around a `catch` that takes its error apart, which must not happen before the checkpoint.
  () => `${ERROR}){${caught(0)}try{throw ${ERROR}}catch(`,
  () => '}',
];

/** Matches the start of a `catch` clause that got the text for one that ignores its error. */
export const IGNORING_CATCH = /^\s*catch[^{]*\{\/\*stanchion\*\/[^{}]*;try\{\/\*\*\//;

export const insertionText = (kind: number, detail: Detail): string => OPENING + TEXTS[kind]!(detail) + CLOSING;

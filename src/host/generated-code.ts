/**
 * `kind` is `string` for `eval` and the Function constructors, whose source V8 has already wrapped as
 * `(function anonymous(PARAMETERS\n) {\nBODY\n})`. A step may change only the body of that form, and must not throw.
 */
export type GeneratedCodeTransform = (source: string) => string;

/** Passes the source of every `eval` and Function constructor call, in any context, through `step`. */
export function onGeneratedCode(_step: GeneratedCodeTransform): void {}

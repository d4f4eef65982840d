/** Input that the checker will not read. It costs one file or function, and the report lists it. */
export class Refusal extends Error {
  constructor(
    reason: string,
    /** Where in the file, if one place is to blame. */
    readonly offset = 0,
  ) {
    super(reason);
  }
}

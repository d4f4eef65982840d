// A reporter for `node --test` that prints a line of JSON for each test or group of tests that was skipped. Node's own
// totals leave out a skipped group, and its own reports differ between lines.

/** @typedef {{ name: string, reason: string }} Skip */

export const SKIP_MARK = 'SKIPPED ';
/** The start of the reason of a test that has no meaning here, such as one of an API that this Node lacks. */
export const NOT_APPLICABLE = 'Does not apply: ';

/** @param {AsyncIterable<import('node:test/reporters').TestEvent>} events */
export default async function* reportSkips(events) {
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const why = data.skip ?? data.todo;
    if (why === undefined || why === false) continue;
    const name = [...names.slice(0, data.nesting), data.name].join(' > ');
    /** @type {Skip} */
    const skip = {
      name: data.details.type === 'suite' ? `${name} > (every test)` : name,
      reason:
        why && why !== true ? why : 'No reason is given. Use `needs` or `notApplicable` of test/support/needs.mjs.',
    };
    yield `${SKIP_MARK}${JSON.stringify(skip)}\n`;
  }
}

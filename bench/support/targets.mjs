export const atMost = (limit) => ({ atMost: limit });
export const atLeast = (limit) => ({ atLeast: limit });

export const meets = ({ ratio, target }) => ratio <= (target.atMost ?? Infinity) && ratio >= (target.atLeast ?? 0);
const limitOf = (target) => target.atMost ?? target.atLeast;
export const describeTarget = (target) => `${target.atMost ? 'at most' : 'at least'} ${limitOf(target).toFixed(2)}`;
export const rounded = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

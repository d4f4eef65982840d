/** Backtracks without end on a long word followed by "!", as many real validators do. */
export const isWords = (text) => /^(\w+\s?)*$/.test(text);

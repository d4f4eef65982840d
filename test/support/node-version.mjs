/** Whether this Node is of the line of `release`, such as '22.14', and older than it. */
export const isLineBefore = (release) =>
  Number.parseInt(release) === Number.parseInt(process.versions.node) &&
  process.versions.node.localeCompare(release, 'en', { numeric: true }) < 0;

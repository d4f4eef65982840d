import { declaredDependencies, namesIn, withDependencies } from '../../identity/dependency-graph.js';

const RUNNERS =
  /^(ava|borp|c8|cross-env|jasmine|jest|jest-cli|mocha|npm-run-all2?|nyc|qunit|tap|tape|uvu|vitest|@hapi\/lab|@japa\/runner|@vitest\/.+|ts-jest|babel-jest)$/;

/** Test runners and what only they depend on. What these do is no part of the program. */
export function findTools(appFolders: readonly string[]): (name: string) => boolean {
  const tools = new Set<string>();
  const needed = new Set<string>();
  for (const folder of appFolders) {
    const runners = namesIn(folder, 'devDependencies').filter((name) => RUNNERS.test(name));
    if (runners.length === 0) continue;
    for (const name of withDependencies(runners, folder)) tools.add(name);
    for (const name of withDependencies(declaredDependencies(folder), folder)) needed.add(name);
  }
  return (name) => !needed.has(name) && (tools.has(name) || RUNNERS.test(name));
}

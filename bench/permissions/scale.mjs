// The cost of one check, in a project of a given number of packages that are all listed and all loaded.
import { cli } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { WORKER_FILE } from '../support/site.mjs';
import { startWorker } from '../support/subjects.mjs';

/** Gives a function that starts a worker, whose unit is a `statSync` under an 'own' or an 'inherited' grant. */
export function projectOf(count) {
  const names = Array.from({ length: count }, (_, index) => `package-${index}`);
  const grants = (name) => ({ read: [`./data/${name}`], dependencies: ['helper'] });
  const last = names.at(-1);
  const source =
    "const fs = require('fs'), helper = require('helper'); exports.own = (file) => fs.statSync(file); exports.inherited = (file) => [helper(file)];";
  const cwd = project({
    'stanchion.json': { permissions: { packages: Object.fromEntries(names.map((name) => [name, grants(name)])) } },
    ...Object.fromEntries(names.map((name) => [`node_modules/${name}/index.js`, source])),
    'node_modules/helper/index.js': "const fs = require('fs'); module.exports = (file) => fs.statSync(file);",
    [`data/${last}/file`]: '',
    'app.js': `for (let index = 0; index < ${count}; index++) require('package-' + index);
      const { repeat, serveWork } = require('./worker.cjs');
      const call = require('${last}')[process.argv[2]];
      serveWork(repeat(() => call(__dirname + '/data/${last}/file')));`,
    ...WORKER_FILE,
  });
  return (route) => startWorker([cli, 'run', 'app.js', route], { cwd });
}

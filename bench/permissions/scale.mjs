// The cost of one check, in a project of a given number of packages that are all listed and all loaded.
import { stanchion } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';

const CALLS = 30_000;

/** Gives a function that measures microseconds of CPU for each `statSync`, by a package and by a shared helper. */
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
      const time = (call) => {
        const before = process.cpuUsage();
        for (let done = 0; done < ${CALLS}; done++) call(__dirname + '/data/${last}/file');
        const { user, system } = process.cpuUsage(before);
        return (user + system) / ${CALLS};
      };
      const { own, inherited } = require('${last}');
      console.log(JSON.stringify({ own: (time(own), time(own)), inherited: (time(inherited), time(inherited)) }));`,
  });
  return async () => JSON.parse((await stanchion(['run', 'app.js'], { cwd, deadlineMs: 120_000 })).stdout);
}

// node bench/addons/run.mjs [echo | speed | accuracy | rewrite FOLDER]
// "rewrite" counts the V8 bindings in any folder of sources, and those that fix would change.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { checkFolder, fixFolder, load } from '../../test/addons/support/checker.mjs';
import { published } from '../../test/addons/support/compile.mjs';
import { generatedAddon } from '../../test/addons/support/generated-addon.mjs';
import { KNOWN_BUGS, WELL_KEPT } from '../../test/addons/support/known-bugs.mjs';
import { cli } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { measureEcho } from './echo.mjs';

function timeCheck(title, folder) {
  const reportUsage = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.cpuUsage())))';
  const args = ['--import', reportUsage, cli, 'addons', 'check', folder, '--format=json'];
  const { stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    timeout: 600_000,
  });
  const { user, system } = JSON.parse(stderr.trim().split('\n').at(-1));
  const { addons, findings } = JSON.parse(stdout);
  const lines = addons.reduce((sum, addon) => sum + addon.lines, 0);
  console.log(
    `  ${title.padEnd(18)}${String(lines).padStart(7)} lines ${((user + system) / 1e6).toFixed(2).padStart(6)} s  ${findings.length} findings`,
  );
}

function measureSpeed() {
  console.log(
    `\nChecker, CPU seconds of the whole command (Node ${process.version}; target: 100,000 lines under 5 s, linear)`,
  );
  for (const lines of [50_000, 100_000, 200_000])
    timeCheck('only bindings', project(generatedAddon(lines, lines / 2000).files));
  timeCheck('published addons', published);
}

async function measureAccuracy() {
  let found = 0;
  for (const [name, file, line, rule] of KNOWN_BUGS) {
    const { findings } = await checkFolder(path.join(published, name));
    found += findings.some((each) => each.file === file && each.line === line && each.rule === rule);
  }
  console.log(`\nPublished bugs found: ${found} of ${KNOWN_BUGS.length} (target: 9)`);
  console.log('Well-kept addons (target: under one warning for ten bindings; the tests crash each error)');
  for (const name of WELL_KEPT) {
    const { findings, addons } = await checkFolder(path.join(published, name));
    const errors = findings.filter(({ severity }) => severity === 'error').length;
    console.log(
      `  ${name.padEnd(16)}bindings ${addons[0].bindingFunctions}, errors ${errors}, warnings ${findings.length - errors}`,
    );
  }
}

async function measureRewrite(folder) {
  const isCallback = ({ returns, parameters }) =>
    /^(void|auto)$/.test(returns) && parameters.length === 1 && parameters[0].type.includes('FunctionCallbackInfo');
  let recognised = 0;
  for await (const { units } of load('check.js').programsOf(load('project/discover.js').discover(folder))) {
    for (const { routines } of units.values()) recognised += routines.filter(isCallback).length;
  }
  for (const all of [false, true]) {
    const rewritten = (await fixFolder(folder, { all })).rewritten.filter(({ routine }) => isCallback(routine));
    console.log(`fix${all ? ' --all' : ''}: ${recognised} V8 callbacks recognised, ${rewritten.length} rewritten`);
  }
}

const [only, folder] = process.argv.slice(2);
if (only === 'rewrite') await measureRewrite(folder ?? '.');
else {
  installPackages(path.dirname(published));
  for (const [name, measure] of Object.entries({ accuracy: measureAccuracy, speed: measureSpeed, echo: measureEcho })) {
    if (!only || only === name) await measure();
  }
}

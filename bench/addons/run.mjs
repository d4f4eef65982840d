// "rewrite FOLDER" counts the V8 bindings in any folder of sources, and those that fix would change.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { checkFolder, fixFolder, load } from '../../test/addons/support/checker.mjs';
import { published } from '../../test/addons/support/compile.mjs';
import { generatedAddon } from '../../test/addons/support/generated-addon.mjs';
import { KNOWN_BUGS, WELL_KEPT } from '../../test/addons/support/known-bugs.mjs';
import { cli } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { names } from '../support/options.mjs';
import { reportResult, runParts } from '../support/report.mjs';
import { measureEcho } from './echo.mjs';
import { measureProbes } from './probes.mjs';

const SPEED = { id: 'addons-speed', title: 'CPU time of stanchion addons check' };
const ACCURACY = { id: 'addons-accuracy', title: 'Findings of stanchion addons check' };

function timeCheck(title, folder, limit) {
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
  const seconds = (user + system) / 1e6;
  const result = `${seconds.toFixed(2)} s, ${findings.length} findings`;
  const group = `${title}, ${lines.toLocaleString('en-US')} lines`;
  reportResult(SPEED, group, result, limit && `under ${limit} s`, seconds < limit);
}

function measureSpeed() {
  for (const [lines, limit] of [[50_000], [100_000, 5], [200_000]])
    timeCheck('Only bindings', project(generatedAddon(lines, lines / 2000).files), limit);
  timeCheck('Published addons', published);
}

async function measureAccuracy() {
  let found = 0;
  for (const [name, file, line, rule] of KNOWN_BUGS) {
    const { findings } = await checkFolder(path.join(published, name));
    found += findings.some((each) => each.file === file && each.line === line && each.rule === rule);
  }
  reportResult(ACCURACY, 'Published bugs found', `${found} of ${KNOWN_BUGS.length}`, '9', found >= 9);
  const all = { bindings: 0, warnings: 0 };
  for (const name of WELL_KEPT) {
    const { findings, addons } = await checkFolder(path.join(published, name));
    const errors = findings.filter(({ severity }) => severity === 'error').length;
    const [bindings, warnings] = [addons[0].bindingFunctions, findings.length - errors];
    reportResult(ACCURACY, name, `${bindings} bindings, ${errors} errors, ${warnings} warnings`);
    all.bindings += bindings;
    all.warnings += warnings;
  }
  const result = `${all.warnings} for ${all.bindings} bindings`;
  reportResult(
    ACCURACY,
    'Warnings in those well-kept addons',
    result,
    'under one for ten',
    all.warnings < all.bindings / 10,
  );
}

async function measureRewrite(folder) {
  const isCallback = ({ returns, parameters }) =>
    /^(void|auto)$/.test(returns) && parameters.length === 1 && parameters[0].type.includes('FunctionCallbackInfo');
  let recognised = 0;
  for await (const { units } of load('project/survey.js').programsOf(load('project/discover.js').discover(folder))) {
    for (const { routines } of units.values()) recognised += routines.filter(isCallback).length;
  }
  for (const all of [false, true]) {
    const rewritten = (await fixFolder(folder, { all })).rewritten.filter(({ routine }) => isCallback(routine));
    console.log(`fix${all ? ' --all' : ''}: ${recognised} V8 callbacks recognised, ${rewritten.length} rewritten`);
  }
}

if (names[0] === 'rewrite') await measureRewrite(names[1] ?? '.');
else {
  installPackages(path.dirname(published));
  const parts = { accuracy: measureAccuracy, speed: measureSpeed, echo: measureEcho, probes: measureProbes };
  await runParts(parts, { onRequest: ['probes'] });
}

// Takes real apps from npm to an enforced policy with no hand edit, by `learn` and by `learn --from-log`.
// Every start writes something new and reads back all earlier writes, and under enforcement any denial is a failure.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { internal, readPolicy } from '../../test/permissions/support.mjs';
import { withCleanUp } from '../support/clean-up.mjs';
import { reportResult, runParts } from '../support/report.mjs';
import { jsonServer } from './apps/json-server.mjs';
import { nodeRed } from './apps/node-red.mjs';
import { parseServer } from './apps/parse-server.mjs';
import { service } from './apps/service.mjs';
import { verdaccio } from './apps/verdaccio.mjs';
import { Deployment, packagesOf } from './deployment.mjs';

const APPS = {
  'node-red': nodeRed,
  verdaccio,
  'parse-server': parseServer,
  'json-server': jsonServer,
  service,
};
const { covers, entriesOf } = internal('permissions/entry-coverage.js');
const { passedTo } = internal('permissions/judge/passed-grants.js');

/** The names of the packages on disk. A policy knows the copies of one name as one package. */
function installedNames(name) {
  const { packages } = JSON.parse(fs.readFileSync(path.join(packagesOf(name), 'package-lock.json'), 'utf8'));
  const folders = Object.keys(packages).filter(
    (folder) => folder && fs.existsSync(path.join(packagesOf(name), folder)),
  );
  return new Set(folders.map((folder) => folder.split('node_modules/').at(-1)));
}

/** The packages that hold, or inherit, a table of grants that passes `test`. */
function holdersOf({ packages }, test) {
  const names = [...packages].flatMap(([name, grants]) => [
    ...(test(grants) ? [name] : []),
    ...grants.dependencies.filter((heir) => test(passedTo(heir, grants))),
  ]);
  return new Set(names);
}

const isOutsideModules = (entry) => entry === true || !/^(package:|(only:)?\.\/node_modules(\/|$))/.test(entry);
const isPowerful = (grants) => grants.eval === true || entriesOf(grants.read).some(isOutsideModules);

function reportHolders(figure, name, { app, cwd }, outcome) {
  const policy = readPolicy(cwd);
  const [powerful, installed] = [holdersOf(policy, isPowerful).size, installedNames(name).size];
  const readsSecret = ({ env }) => entriesOf(env).some((entry) => covers('env', entry, app.secret));
  const secret = app.secret ? `; ${holdersOf(policy, readsSecret).size} can read the master key` : '';
  const result = `${outcome}. ${powerful} of ${installed} packages hold eval or a read outside node_modules${secret}`;
  reportResult(figure, app.title, result, 'at most a tenth', powerful <= installed / 10);
}

async function byLearning(scope, name, app) {
  const first = await Deployment.create(scope, name, app);
  await first.learn('learned');
  assert.equal(readPolicy(first.cwd).builtins, 'locked');
  await first.enforce('restarted');
  // A new machine has no data, caches or folders yet. It shares only the databases.
  const options = { ports: first.ports, files: { ...app.reordered, 'stanchion.json': first.policyText } };
  await (await Deployment.create(scope, name, app, options)).enforce('deployed');
  if (app.reordered) {
    const other = await Deployment.create(scope, name, app, { ports: first.ports, files: app.reordered });
    await other.learn('reordered');
    assert.equal(other.policyText, first.policyText);
  }
  reportHolders({ id: 'rollout-learn', title: 'Under a learned policy' }, name, first, 'No denial');
}

async function byAuditing(scope, name, app) {
  const files = { 'stanchion.json': { version: 1, permissions: { builtins: 'locked', app: {} } } };
  const deployment = await Deployment.create(scope, name, app, { files });
  await deployment.run('audited', '--mode', 'audit', '--sandbox');
  await deployment.learnFromLog('audited');
  await deployment.enforce('enforced');
  await deployment.enforce('sandboxed', '--sandbox');
  // What was written in the sandbox must outlast it.
  await deployment.enforce('restarted', '--sandbox');
  const figure = { id: 'rollout-audit', title: 'From an audit log to the sandbox' };
  reportHolders(figure, name, deployment, 'No denial and no lost write');
}

const partsOf = (prefix, rollOut) =>
  Object.entries(APPS).map(([name, app]) => [
    `${prefix}-${name}`,
    () => withCleanUp((scope) => rollOut(scope, name, app)),
  ]);
await runParts(Object.fromEntries([...partsOf('learn', byLearning), ...partsOf('audit', byAuditing)]));

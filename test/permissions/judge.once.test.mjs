// Compares the Judge with a naive model of the table in docs/judge.md. The packages are real folders and the stacks are
// real stacks. The model knows nothing of loading or of earlier calls, so a shortcut that changes a verdict shows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import vm from 'node:vm';
import fc from 'fast-check';
import { project } from '../support/project.mjs';
import { internal } from './support.mjs';

const { core } = internal('permissions/sealed-realm.js');
const { readPermissionFlags } = internal('permissions/flag-syntax.js');

const NAMES = ['a', 'b', 'c', 'd', 'e', '@s/f'];
const ENTRIES = {
  read: ['data', 'data/x', 'logs'],
  write: ['data', 'data/x', 'node_modules/a'],
  env: ['A_*', 'A_B', 'NODE_ENV'],
  hrtime: [],
  eval: [],
};
const USES = [
  ...['data/x/file', 'data/file', 'logs/file'].flatMap((file) => Array(3).fill(['read', 'file', file])),
  ...['node_modules/a/file', 'node_modules/b/node_modules/c/file', '../missing'].map((file) => ['read', 'file', file]),
  ...['.', 'data', 'node_modules/b'].map((file) => ['read', 'metadata', file]),
  ...['data/x/file', 'data/file', 'node_modules/a/file'].map((file) => ['write', 'file', file]),
  ...['A_B', 'A_C', 'NODE_ENV'].map((name) => ['env', 'name', name]),
  ...Array(4).fill(['hrtime', 'name', core.FINE_CLOCK.resource]),
  ['eval', 'name', 'eval'],
];

const seldom = (arbitrary, odds) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, { arbitrary, weight: 1 });
const withoutGaps = (record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));
const recordOf = (keys, valueOf) =>
  fc.record(Object.fromEntries(keys.map((key) => [key, valueOf(key)]))).map(withoutGaps);
const name = fc.constantFrom(...NAMES);
const grant = (permission) =>
  ENTRIES[permission].length === 0
    ? fc.constant(true)
    : fc.oneof(fc.constant(true), ...Array(3).fill(fc.subarray(ENTRIES[permission], { minLength: 1 })));
const table = (odds, keys = Object.keys(ENTRIES)) => recordOf(keys, (permission) => seldom(grant(permission), odds));
const grants = fc.tuple(table(1), seldom(table(2), 2)).map(([allow, deny]) => withoutGaps({ ...allow, deny }));
const passes = recordOf([...NAMES, '*'], () => seldom(table(1), 2)).map((parts) => new Map(Object.entries(parts)));
const packageGrants = fc
  .tuple(grants, seldom(fc.subarray(NAMES), 1), seldom(passes, 2))
  .map(([held, dependencies, parts]) => withoutGaps({ ...held, dependencies, passes: parts }));
const flagTable = (odds) => table(odds, ['read', 'write', 'env', 'hrtime']);
const declared = fc.uniqueArray(name, { maxLength: 2 });

const installs = fc.record({
  top: recordOf(NAMES, () => declared),
  nested: recordOf(['b/node_modules/c', 'd/node_modules/a'], () => seldom(declared, 1)),
});
const settings = fc.record({
  policy: fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 1 },
    {
      arbitrary: fc.record({
        packages: recordOf(NAMES, () => seldom(packageGrants, 1)),
        app: seldom(grants, 1),
        unowned: seldom(grants, 2),
      }),
      weight: 20,
    },
  ),
  flags: seldom(fc.record({ allow: flagTable(1), deny: flagTable(3) }), 4),
  isLearning: fc.boolean(),
});
/** `user` stands for some package that declares the one before it, so that trails are common. */
const frame = fc.oneof(name, ...Array(3).fill(fc.constant('user')), fc.constantFrom('app', 'generated', 'loader'));
const calls = fc.record({
  actor: fc.oneof(...Array(8).fill(name), fc.constantFrom('app', 'generated', 'trusted')),
  frames: fc.array(frame, { maxLength: 4 }),
  use: fc.constantFrom(...USES),
  /** Picks among copies and users, and the package that loads before this call. */
  dice: fc.nat(1000),
});

const within = (file, folder) => !path.relative(folder, file).startsWith('..');

/** The table, row by row, with nothing remembered. Gives the row, and for a refusal whom it may name. */
function model({ root, copies, policy, flags }, actor, frames, { permission, kind, resource }) {
  const isPackage = (who) => NAMES.includes(who);
  const copiesOf = (who) => copies.filter((copy) => copy.name === who);
  const resolve = (who, from) =>
    copiesOf(who).find(({ folder }) => folder !== from.folder && within(folder, from.folder)) ??
    (from.name === who ? from : copiesOf(who)[0]);
  function dependsOn(user, used) {
    const reached = new Set(copiesOf(user));
    for (const copy of reached) {
      if (copy.dependencies.includes(used)) return true;
      for (const next of copy.dependencies) reached.add(resolve(next, copy));
    }
    return false;
  }
  const entryOf = (who) => (isPackage(who) ? policy.packages[who] : who === 'app' ? policy.app : policy.unowned);
  const grantorsOf = (heir) =>
    NAMES.filter((who) => who !== heir && isPackage(heir) && entryOf(who)).filter(
      (who) => entryOf(who).dependencies?.includes(heir) ?? dependsOn(who, heir),
    );

  const isPath = permission === 'read' || permission === 'write';
  const holds = (entry, thing) =>
    entry === true ||
    (isPath
      ? within(thing, path.resolve(root, entry))
      : entry === thing || (entry === 'A_*' && thing.startsWith('A_')));
  const listOf = (held, key = permission) => [held?.[key] ?? []].flat();
  const matches = (held) => listOf(held).some((entry) => holds(entry, resource));
  const isOnTheWay = (held) =>
    kind === 'metadata' &&
    [...listOf(held), ...listOf(held, 'write')].some(
      (entry) => entry !== true && within(path.join(root, entry), resource),
    );
  const isProtected = permission === 'write' && resource.includes('node_modules');
  const isGranted = (held) =>
    isProtected ? listOf(held).includes('node_modules/a') : matches(held) || isOnTheWay(held);
  const denies = (who) => matches(entryOf(who)?.deny);
  const allows = (who) => isGranted(entryOf(who)) && !denies(who);
  const partOf = (who, heir) => entryOf(who).passes?.get(heir) ?? entryOf(who).passes?.get('*');
  function passesTo(heir, who) {
    const part = partOf(who, heir);
    const spelledOut = ([key, entries]) => [key, entries === true ? entryOf(who)[key] : entries];
    return allows(who) && (!part || isGranted(Object.fromEntries(Object.entries(part).map(spelledOut))));
  }
  const isFileOf = (who) =>
    permission === 'read' &&
    copiesOf(who).some(({ folder }) => within(resource, folder) || (kind === 'metadata' && within(folder, resource)));
  const needsNoGrant =
    resource === 'NODE_ENV' ||
    isFileOf(actor) ||
    (permission === 'read' && !within(resource, root)) ||
    resource === root;

  const end = frames.indexOf('loader');
  const all = end < 0 ? [...frames, 'app'] : frames.slice(0, end);
  const callers = all.filter((who, index) => who !== (all[index - 1] ?? actor));

  if (actor === 'trusted') return { row: 1 };
  if (flags && permission !== 'eval') {
    const absolute = (entry) => (isPath ? path.join(root, entry) : entry);
    const isBeaten = (wide) =>
      listOf(flags.allow).some(
        (entry) => entry !== true && entry !== wide && holds(wide, absolute(entry)) && holds(entry, resource),
      );
    if (listOf(flags.deny).some((entry) => holds(entry, resource) && !isBeaten(entry)))
      return { row: 2, reason: 'denied-by-flag', named: [actor] };
    const isOpen = Object.keys(flags.allow).length === 0 || matches(flags.allow) || isOnTheWay(flags.allow);
    if (!isOpen && !needsNoGrant && !callers.some((who) => isFileOf(who) && dependsOn(who, actor)))
      return { row: 3, reason: 'no-flag', named: [actor] };
  }
  if (!policy || (actor === 'app' && !policy.app)) return { row: 4 };
  if (denies(actor)) return { row: 5, reason: 'denied', named: [actor] };
  const grantors = grantorsOf(actor);
  const allowing = grantors.filter((who) => passesTo(actor, who));
  const client = callers.find((who) => grantors.includes(who) || (dependsOn(who, actor) && !grantorsOf(who).length));
  if (grantors.includes(client) && denies(client)) return { row: 6, reason: 'denied', named: [client] };
  if (!client && grantors.some(denies) && !allows(actor) && allowing.length === 0)
    return { row: 7, reason: 'denied', named: grantors.filter(denies) };
  if (allows(actor)) return { row: 8 };
  if (needsNoGrant) return { row: 9 };

  let principal = actor;
  let bystander;
  let last;
  for (last of [...callers, undefined]) {
    if (allowing.includes(last)) return { row: 10 };
    const goesOn = dependsOn(last, principal) && dependsOn(last, actor);
    if (goesOn && isFileOf(last)) return { row: 10 };
    if (goesOn && (principal !== actor || !bystander || dependsOn(last, bystander))) principal = last;
    else if (!goesOn && principal === actor && !bystander && isPackage(last)) bystander = last;
    else break;
  }
  const refusal = { reason: isProtected ? 'protected' : 'no-grant', named: [principal] };
  const forReads = permission === 'read' || permission === 'hrtime' ? allowing : [];
  const isInFamily = (who, head) =>
    who === head || (grantorsOf(who).includes(head) && !partOf(head, who)) || dependsOn(who, head);
  const isUncontested = (head) => NAMES.every((who) => !dependsOn(who, actor) || isInFamily(who, head));
  if (last === 'generated' && forReads.some(isUncontested)) return { row: 11 };
  if (last === 'generated') return { row: 12, ...refusal };
  if (allowing.some((who) => grantorsOf(principal).includes(who) && passesTo(principal, who))) return { row: 13 };
  if (forReads.some((who) => dependsOn(principal, who))) return { row: 14 };
  return { row: 15, ...refusal };
}

function install({ top, nested }) {
  const layout = Object.entries({ ...top, ...nested });
  const manifest = (names) => ({ dependencies: Object.fromEntries(names.map((each) => [each, '*'])) });
  const root = project(
    Object.fromEntries(layout.map(([folder, names]) => [`node_modules/${folder}/package.json`, manifest(names)])),
  );
  const copies = layout.map(([folder, dependencies]) => ({
    name: folder.split('node_modules/').at(-1),
    folder: path.join(root, 'node_modules', folder),
    dependencies,
  }));
  return { root, copies };
}

function createJudge(root, { policy, flags, isLearning }) {
  const packages = new core.PackageFolders([root]);
  const places = { root, home: '/nowhere', temp: '/nowhere', searchPath: '', packages };
  const section = policy && { ...policy, packages: new Map(Object.entries(policy.packages)) };
  const principals = new core.Principals(section, places, flags !== undefined, undefined);
  const listOf = (permission, entries) =>
    entries.map((entry) => (permission === 'env' ? entry : path.join(root, entry))).join(',');
  const words = Object.entries(flags ?? {}).flatMap(([verb, held]) =>
    Object.entries(held).map(([key, entries]) => [
      `--${verb}-${key}`,
      entries === true ? undefined : listOf(key, entries),
    ]),
  );
  return new core.Judge(principals, new core.CallStack(principals), {
    flags: flags && readPermissionFlags(words),
    protectedPaths: [],
    onFirstUse() {},
    onVainSearch: isLearning ? () => {} : undefined,
  });
}

const RELAY = 'return [next()][0];';
const relays = new Map([['generated', new Function('next', RELAY)]]);

/** Runs `action` under one frame of each script, innermost first. */
function under(scripts, action) {
  for (const filename of scripts)
    if (!relays.has(filename)) relays.set(filename, vm.compileFunction(RELAY, ['next'], { filename }));
  // A bound function has no frame of its own.
  return scripts.reduce((next, script) => relays.get(script).bind(undefined, next), action)();
}

test('the Judge gives the verdict of the table, whatever has loaded and whatever was asked before', () => {
  const decided = Array(16).fill(0);
  let spared = 0;
  function compare(world, judge, clocks, { actor, frames: drawn, use: [permission, kind, thing], dice }) {
    const { root, copies } = world;
    const pick = (list) => list[dice % list.length];
    const frames = [];
    for (const who of drawn) {
      const users = copies.filter(({ dependencies }) => dependencies.includes(frames.at(-1) ?? actor));
      frames.push(who === 'user' ? (pick(users)?.name ?? 'generated') : who);
    }
    const others = {
      app: path.join(root, 'app.js'),
      generated: 'generated',
      loader: 'node:internal/modules/cjs/loader',
    };
    const scriptOf = (who) => others[who] ?? `${pick(copies.filter((copy) => copy.name === who)).folder}/index.js`;
    const { principals, stack } = judge;
    if (dice % 7 === 0) principals.ofScript(`${pick(copies).folder}/index.js`);

    const isPath = permission === 'read' || permission === 'write';
    const use = { permission, kind, resource: isPath ? path.join(root, thing) : thing };
    const script = actor === 'trusted' ? undefined : scriptOf(actor);
    const { searches } = stack;
    function guard() {
      const asker = !script ? core.trusted : actor === 'generated' ? principals.unowned() : principals.ofScript(script);
      const isFine = permission === 'hrtime' && script && !clocks.refused(guard, script);
      return { isFine, refusal: judge.refusal(asker, use, guard) };
    }
    const { isFine, refusal } = under([...(script ? [script] : []), ...frames.map(scriptOf)], guard);

    const { row, reason, named } = model(world, actor, frames, use);
    const story = JSON.stringify({ row, actor, frames, use });
    assert.equal(refusal?.reason, reason, story);
    if (refusal) {
      assert.ok(named.includes(refusal.principal.name.replace('unowned', 'generated')), story);
      assert.equal(refusal.needsOwnGrant, row === 12, story);
    }
    if (permission === 'hrtime' && script) assert.equal(isFine, !reason, story);
    decided[row]++;
    if (row >= 10 && stack.searches === searches) spared++;
  }

  const trials = fc.array(fc.tuple(settings, fc.array(calls, { minLength: 60, maxLength: 60 })), {
    minLength: 6,
    maxLength: 6,
  });
  const property = fc.property(installs, trials, (layout, each) => {
    const installed = install(layout);
    for (const [chosen, asked] of each) {
      const judge = createJudge(installed.root, chosen);
      const clocks = new core.ClockReaders(judge);
      for (const call of asked) compare({ ...installed, ...chosen }, judge, clocks, call);
    }
  });
  fc.assert(property, { seed: 17, numRuns: Number(process.env.JUDGE_RUNS ?? 60), endOnFailure: true });

  const rows = fs.readFileSync(path.join(import.meta.dirname, '../../docs/judge.md'), 'utf8').match(/^\| \d+ \|/gm);
  assert.equal(rows.length, decided.length - 1);
  assert.ok(Math.min(...decided.slice(1)) >= 10, `each row decides some calls: ${decided.slice(1)}`);
  assert.ok(spared >= 100, `the shortcut spared the stack ${spared} times`);
});

test('a fact in a policy covers what it always has, and one that needs no grant takes a deny that names it', () => {
  const refuses = (held, resource, needsNoGrant) => {
    const judge = createJudge(project(), { policy: { packages: { a: held } } });
    const use = { permission: 'sys', kind: 'name', resource, needsNoGrant };
    return judge.refusal(judge.principals.package('a'), use, refuses) !== undefined;
  };
  assert.deepEqual([refuses({ sys: ['gid'] }, 'getegid'), refuses({ sys: ['getegid'] }, 'gid')], [false, true]);
  assert.equal(refuses({ sys: true, deny: { sys: ['username'] } }, 'userInfo'), true);
  const denying = (sys, fact) => refuses({ deny: { sys } }, fact, true);
  assert.deepEqual(
    [denying(true, 'umask'), denying(['uid'], 'uid'), denying(['umask'], 'umask')],
    [false, false, true],
  );
});

test("a package in pnpm's store passes on its grants before it has loaded", () => {
  const store = 'node_modules/.pnpm';
  const root = project({ [`${store}/@s+f@1.0.0/node_modules/@s/f/package.json`]: { dependencies: { a: '*' } } });
  const judge = createJudge(root, { policy: { packages: { '@s/f': { env: ['A_B'] } } } });
  const use = { permission: 'env', kind: 'name', resource: 'A_B' };
  const reasonFor = (who) => judge.refusal(judge.principals.package(who), use, reasonFor)?.reason;
  assert.deepEqual(['a', 'b'].map(reasonFor), [undefined, 'no-grant']);
});

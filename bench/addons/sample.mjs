// How many of the checker's errors are real in addons that no rule was tuned on, and whether fix's patches compile.
// Usage, with Node 20: node bench/addons/sample.mjs FOLDER [errors] [calls] [patches]
// It installs and builds the addons in FOLDER, once, and runs each call in a process of its own.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { checkFolder, fixFolder, load } from '../../test/addons/support/checker.mjs';
import { compile, nodeHeaders, published } from '../../test/addons/support/compile.mjs';
import { project } from '../../test/support/project.mjs';
import { ADDONS, CALLS, NAN, SEED } from './sample-calls.mjs';

const SAMPLE_SIZE = 40;
const [target, ...parts] = process.argv.slice(2);
if (!target) throw new Error('Name a folder in which to install and build the addons.');
const root = path.resolve(target);
const folderOf = (name) => path.join(root, 'node_modules', name);
const run = (command, args, options) =>
  spawnSync(command, args, { encoding: 'utf8', timeout: 900_000, maxBuffer: 1 << 28, ...options });

function binaryOf(folder) {
  const release = path.join(folder, 'build/Release');
  const name = fs.existsSync(release) && fs.readdirSync(release).find((file) => file.endsWith('.node'));
  return name && path.join(release, name);
}

/** Release builds, but without optimization and with line numbers. */
function nodeGyp(command, folder) {
  const gyp = path.join(published, 'node-gyp/bin/node-gyp.js');
  const env = { CFLAGS: '-O0 -g1 -w', CXXFLAGS: '-O0 -g1 -w', ...process.env };
  return run(process.execPath, [gyp, command, '--jobs=1', `--nodedir=${path.resolve(nodeHeaders, '../..')}`], {
    cwd: folder,
    env,
  });
}

function prepare() {
  installPackages(path.dirname(published));
  if (!fs.existsSync(path.join(root, 'node_modules'))) {
    fs.mkdirSync(root, { recursive: true });
    fs.writeFileSync(
      path.join(root, 'package.json'),
      JSON.stringify({ dependencies: ADDONS, overrides: { nan: NAN } }),
    );
    run('npm', ['install', '--ignore-scripts', '--omit=optional', '--legacy-peer-deps'], {
      cwd: root,
      stdio: 'inherit',
    });
  }
  for (const name of Object.keys(ADDONS)) {
    if (!binaryOf(folderOf(name)) && nodeGyp('rebuild', folderOf(name)).status !== 0)
      throw new Error(`${name} does not build.`);
  }
}

/** The errors in a fixed order that nobody chose: by the hash of the seed and the fingerprint. */
async function shuffledErrors() {
  const errors = [];
  for (const name of Object.keys(ADDONS)) {
    const { findings } = await checkFolder(folderOf(name));
    errors.push(...findings.filter(({ severity }) => severity === 'error'));
  }
  const rank = ({ fingerprint }) => createHash('sha256').update(`${SEED} ${fingerprint}`).digest('hex');
  return errors.sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

const placeOf = ({ package: name, file, line, column }) => `${name}/${file}:${line}:${column}`;

/** Says how a call ends. `isReal` needs a crash with the finding's function on the native stack. */
function outcomeOf(finding, call, crashSite) {
  const binary = binaryOf(folderOf(finding.package));
  const script = `require(${JSON.stringify(crashSite)}); const native = require(${JSON.stringify(binary)});
    const bad = { toString: 1 }, explode = () => { throw new Error('boom'); }, bytes = (size = 8) => Buffer.alloc(size);
    const throwing = (key, rest = {}) => Object.defineProperty(rest, key, { get: explode, set: explode, enumerable: true });
    ${call}`;
  const env = { ...process.env, NODE_PATH: path.join(root, 'node_modules') };
  const { signal, stderr } = run(process.execPath, ['-e', script], { cwd: project(), env, timeout: 60_000 });
  if (!/^SIG(ABRT|SEGV|BUS|TRAP|ILL|FPE)$/.test(signal))
    return { isReal: false, text: /^\w*Error\b.*/m.exec(stderr)?.[0] ?? 'no crash' };
  const frames = [...stderr.matchAll(/^(\S+\.node)\((\w*)\+(0x[\da-f]+)\)/gm)].filter(([, file]) => file !== crashSite);
  const places = frames
    .map(
      ([, file, symbol, offset]) => run('addr2line', ['-fiCpe', file, symbol ? `${symbol}+${offset}` : offset]).stdout,
    )
    .join('');
  const lines = [...places.matchAll(/^(.*) at \S*?([^/\s]+):(\d+)/gm)].filter(
    ([, name, file]) => file === path.basename(finding.file) && name.includes(finding.function.split('::').at(-1)),
  );
  return { isReal: lines.length > 0, text: `${signal} ${lines.length > 0 ? `at line ${lines[0][3]}` : 'elsewhere'}` };
}

function runAll(title, findings, callFor) {
  const crashSite = compile(path.join(import.meta.dirname, 'crash-site.c'));
  let real = 0;
  for (const finding of findings) {
    const call = callFor(finding);
    const { isReal, text } = call ? outcomeOf(finding, call, crashSite) : { isReal: false, text: 'no call is known' };
    real += Number(isReal);
    console.log(
      `  ${isReal ? 'real ' : 'NOT  '} ${placeOf(finding)} ${finding.rule}: ${text}${call ? `  ${call}` : ''}`,
    );
  }
  console.log(
    `${title}: ${real} of ${findings.length}, in ${new Set(findings.map((each) => each.package)).size} addons\n`,
  );
}

async function compilePatches() {
  const totals = { patched: 0, compiled: 0, repairs: 0 };
  for (const name of Object.keys(ADDONS)) {
    const copy = `${folderOf(name)}-fixed`;
    fs.rmSync(copy, { recursive: true, force: true });
    run('cp', ['-a', folderOf(name), copy]);
    const { changes, repairs } = await fixFolder(copy);
    load('rewrite/patch.js').writeChanges(changes);
    const built = changes.length > 0 && nodeGyp('build', copy);
    fs.rmSync(copy, { recursive: true });
    if (!built) continue;
    totals.patched++;
    totals.repairs += repairs;
    totals.compiled += Number(built.status === 0);
    console.log(
      `  ${name}: ${repairs} repairs ${built.status === 0 ? 'compile' : `DO NOT COMPILE\n${built.stderr.match(/.*error:.*/g)?.join('\n')}`}`,
    );
  }
  console.log(`Patches that compile: ${totals.compiled} of ${totals.patched}, with ${totals.repairs} repairs`);
}

const isWanted = (part) => parts.length === 0 || parts.includes(part);
prepare();
const errors = await shuffledErrors();
const reached = errors.filter(({ call }) => call);
console.log(`${errors.length} errors in ${Object.keys(ADDONS).length} addons, ${reached.length} with a public call\n`);
if (isWanted('errors'))
  runAll('Sampled errors that a run shows', errors.slice(0, SAMPLE_SIZE), (each) => CALLS[placeOf(each)] ?? each.call);
if (isWanted('calls')) runAll("The report's own calls that crash", reached.slice(0, SAMPLE_SIZE), ({ call }) => call);
if (isWanted('patches')) await compilePatches();

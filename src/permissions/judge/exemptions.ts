// Lists the places where Node or Stanchion uses a permission for itself, as the module loader does when it reads a
// file. Such a use is charged to no package.
//
// A frame of Node's is no proof of such a use. Node also calls callbacks and getters, and a package can make one of
// those a guarded function with its arguments bound, which leaves no frame of the package's. So a call counts as Node's
// only where Node's own source spells it. The price is that these lists depend on Node's internals. If Node moves a
// call, that call is denied until it is listed here.
import type { Permission } from '../../io/use.js';
import { ownCode } from '../../host/native.js';
import { lineOfNode } from './node-source.js';

export interface Frame extends Pick<NodeJS.CallSite, 'isAsync' | 'isEval' | 'getFileName' | 'getFunctionName'> {
  getPosition(): number | undefined;
}

const FILE_CALL =
  /^(access|appendFile|chmod|copyFile|createWriteStream|exists|glob|l?stat|mkd(ir|temp)|open(dir)?|read(dir|File|link)|realpath|rm(dir)?|symlink|unlink|utimes|watch(File)?|writeFile)(Sync|Async)?(Fn|Func)?\(/;

/** Scripts that do I/O for Node's ends or go on with a checked call, and how their source spells such a call. */
const NODE_CALLS: Partial<Record<Permission, [scripts: RegExp, call: RegExp]>> = {
  read: [
    /^node:internal\/(modules\/|source_map\/|main\/|assert\/|test_runner\/(?!snapshot)|repl\/|fs\/(rimraf|cp\/|glob|recursive_watch|utils))/,
    FILE_CALL,
  ],
  write: [/^node:internal\/(test_runner\/|repl\/|process\/warning|tls\/wrap|fs\/(rimraf|cp\/))/, FILE_CALL],
  net: [/^node:(internal\/cluster\/|dgram)/, /^(listen|_create(Server|Socket)Handle|queueEntry)\(/],
  run: [/^node:internal\/test_runner\//, /^spawn\(/],
  sys: [/^node:internal\/(test_runner|repl)\//, /^(hostname|homedir|cpus)\(/],
  eval: [/^node:internal\/process\/execution/, /^(_compile|runScriptInThisContext|runInThisContext)\(/],
  worker: [/^node:internal\/modules\//, /^new \w*Worker\(/],
};
/** These run fixed source to get a clean realm. Others in that file, such as `promisify`, call what they are given. */
const NODE_REALM_MAKERS = /^node:internal\/util (getInternalGlobal|isInsideNodeModules)$/;
const NODE_CLOCK_READERS =
  /^node:internal\/(console\/|perf\/|util\/debuglog|(test|bench)_runner\/(?!mock)|deps\/undici)/;
/** These copy the environment for a child, or search it for signs of a colour terminal. */
const NODE_ENV_SCANNERS =
  /^node:(child_process|path|internal\/(cluster\/|worker$|process\/per_thread|test_runner\/runner|bench_runner\/cli|main\/watch_mode|tty))/;

/** Stanchion's files that use a guarded function. The others captured theirs before the guards, or use the addon. */
const OWN_FILES: Partial<Record<Permission, RegExp>> = {
  net: /^operations.(offenders.redis-connection|telemetry.endpoint)\.js/,
  env: /^(register|protect-child|budgets.time.(debugger|install|checkpoints.install))\.js/,
  inspector: /^host.node-internals\.js/,
  hrtime: /^(crypto.bcrypt.create|operations.schedule)\.js/,
};
/** A thread that is protected already reads these when it gets a second preload. */
const OWN_VARIABLES = /^(STANCHION_|NODE_OPTIONS$|NODE_V8_COVERAGE$)/;

const STRING_LITERAL = /^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')$/s;

/** Such source runs nothing. Older builds of Node evaluate it to decode the name of a CommonJS export. */
export const isStringLiteral = (source: string): boolean => STRING_LITERAL.test(source);

/** What the caller of a guard asks for. A variable has a name, and is only read unless `changes`. */
export interface Need {
  permission: Permission;
  variable?: string;
  changes?: boolean;
}

export const readsClockForNode = (script: string): boolean => NODE_CLOCK_READERS.test(script);

function usesVariable(script: string, line: string, { variable, changes }: Need): boolean {
  if (!/\benv\b/.test(line)) return false;
  if (!changes && NODE_ENV_SCANNERS.test(script)) return true;
  return variable !== undefined && /^[A-Z_]|_/.test(variable) && line.split(/\W+/).includes(variable);
}

/** Whether a frame of Node's is making the call that `call` spells, and is not in a callback or getter. */
export function isMakingCall(script: string, frame: Frame, call: RegExp): boolean {
  const position = frame.getPosition();
  const line = position === undefined ? undefined : lineOfNode(script, position);
  return line ? call.test(line.rest) : position !== undefined;
}

export function isNodesOwnUse(script: string, frame: Frame, need: Need): boolean {
  const { permission } = need;
  if (permission === 'hrtime') return readsClockForNode(script);
  if (permission === 'eval' && NODE_REALM_MAKERS.test(`${script} ${frame.getFunctionName()}`)) return true;
  const [scripts, call] = NODE_CALLS[permission] ?? [];
  if (permission !== 'env' && !scripts?.test(script)) return false;
  const position = frame.getPosition();
  // Frames have no position while a stack is being formatted, which is when Node reads source maps.
  if (position === undefined) return permission === 'read' && script.startsWith('node:internal/source_map/');
  if (call) return isMakingCall(script, frame, call);
  const line = lineOfNode(script, position);
  return !line || usesVariable(script, line.whole, need);
}

export function isStanchionsOwnUse(script: string, { permission, variable = '', changes }: Need): boolean {
  if (permission === 'env' && (changes || !OWN_VARIABLES.test(variable))) return false;
  return OWN_FILES[permission]?.test(script.slice(ownCode.length)) ?? false;
}

// Lets pm2's container do its work without a grant. A grant would be usable by any package that loads pm2's files,
// so pm2 is trusted only until the app's first module, when no package has had any input yet. From then on it is a
// package like any other, but for reopening the app's own logs.
import { dirname, isInside, realPath } from '../host/paths.js';
import type { Pm2 } from '../host/pm2.js';
import { allDependencies } from '../identity/dependency-graph.js';
import { warn } from '../kernel/events.js';
import { onModuleSource } from '../loader/pipeline.js';
import { authority } from './authority.js';
import type { Principal } from './judge/principals.js';

const MONITOR = Symbol.for('@pm2/io');

/** pm2's monitor keeps an inspector session where every package can reach it, and that can undo any check. */
function stopMonitor(): void {
  if (process.env.pmx === 'false') return;
  // The container has yet to read this, unless pm2's script is `stanchion run`.
  process.env.pmx = 'false';
  if (process.env.pm2_env) process.env.pm2_env = JSON.stringify({ ...JSON.parse(process.env.pm2_env), pmx: false });
  (Reflect.get(globalThis, MONITOR) as { destroy(): void } | undefined)?.destroy();
  Reflect.deleteProperty(globalThis, MONITOR);
  const problem = "pm2's monitor inside the app is off, since it would lend its inspector session to every package.";
  warn('STANCHION_PM2_MONITOR', `${problem} Set pmx: false for this app to go without it quietly.`);
}

function trustUntilAppLoads({ container, script }: Pm2): void {
  const { principals } = authority;
  const [first, entry] = [realPath(container), realPath(script)];
  const folder = dirname(dirname(first));
  const before = new Map<Principal, Pick<Principal, 'exempt' | 'unrestricted'>>();
  let phase: 'preloads' | 'container' | 'app' = 'preloads';

  onModuleSource((source, { filename }) => {
    if (phase === 'preloads' && filename === first) phase = 'container';
    if (phase !== 'container' || filename === undefined) return source;
    const principal = principals.ofScript(filename);
    const isPm2s = isInside(filename, folder) || allDependencies(folder).has(principal.name);
    if (isPm2s && filename !== entry) {
      if (!before.has(principal))
        before.set(principal, { exempt: principal.exempt, unrestricted: principal.unrestricted });
      principal.exempt = principal.unrestricted = true;
      return source;
    }
    // For a TypeScript app, the container may first load the app's ts-node, which is judged as itself.
    if (filename !== entry && principal.kind === 'package' && /\.tsx?$/.test(entry)) return source;
    phase = 'app';
    for (const [trusted, was] of before) Object.assign(trusted, was);
    principals.revision++;
    return source;
  });
}

/** `pm2 reloadLogs` has a cluster worker open its logs again. Every package can write to them through the console. */
function allowReopeningLogs({ container, logs }: Pm2): void {
  const { onRefusal, principals } = authority;
  const files = new Set(logs.map(realPath));
  authority.onRefusal = (refusal, call) => {
    const { permission, kind, resource } = refusal.use;
    const isLog = permission === 'write' && kind === 'file' && files.has(resource);
    return isLog && refusal.actor === principals.ofScript(container) ? undefined : onRefusal(refusal, call);
  };
}

/** Call it before the guards are installed. */
export function admitPm2(pm2: Pm2): void {
  stopMonitor();
  if (process.argv[1] === pm2.container) trustUntilAppLoads(pm2);
  allowReopeningLogs(pm2);
}

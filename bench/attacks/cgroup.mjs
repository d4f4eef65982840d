// A memory cgroup of its own for one process, beneath the one that this process is in.
import fs from 'node:fs';
import path from 'node:path';

/** Gives nothing where this process may not make one. `wrap` is the command that starts a program inside it. */
export function makeCgroup(bytes) {
  const groups = fs.readFileSync('/proc/self/cgroup', 'utf8');
  const first = /^\d+:memory:(.*)$/m.exec(groups)?.[1];
  const parent =
    first === undefined ? `/sys/fs/cgroup${/^0::(.*)$/m.exec(groups)?.[1]}` : `/sys/fs/cgroup/memory${first}`;
  const folder = path.join(parent, `stanchion-bench-${process.pid}`);
  try {
    fs.mkdirSync(folder);
  } catch {
    return undefined;
  }
  const remove = () => fs.rmdirSync(folder);
  const limit = path.join(folder, first === undefined ? 'memory.max' : 'memory.limit_in_bytes');
  if (!fs.existsSync(limit)) return remove();
  fs.writeFileSync(limit, `${bytes}`);
  return { wrap: ['sh', '-c', 'echo $$ >"$0" && exec "$@"', path.join(folder, 'cgroup.procs')], remove };
}

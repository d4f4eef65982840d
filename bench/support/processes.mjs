// What the kernel knows of a process, and where it may run.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

/** Gives '' for a process or thread that has just ended. */
function readProc(file) {
  try {
    return fs.readFileSync(`/proc/${file}`, 'latin1');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

const status = (pid, field) => new RegExp(`^${field}:\\s*(\\S+)`, 'm').exec(readProc(`${pid}/status`))?.[1];

export const residentMb = (pid) => status(pid, 'VmRSS') / 1024;
export const threadsOf = (pid) => fs.readdirSync(`/proc/${pid}/task`);
export const childrenOf = (pid) =>
  fs.readdirSync('/proc').filter((other) => /^\d+$/.test(other) && status(other, 'PPid') === `${pid}`);

/** CPU seconds that every live thread of a process has used. Unlike wall time, it leaves out waits for a CPU. */
export function cpuSeconds(pid) {
  const nanoseconds = (thread) => Number(readProc(`${pid}/task/${thread}/schedstat`).split(' ')[0]);
  return threadsOf(pid).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e9;
}

/** The same with its children, so that work handed to a helper process is not free. */
export const familyCpuSeconds = (pid) =>
  childrenOf(pid).reduce((sum, child) => sum + cpuSeconds(child), cpuSeconds(pid));

export const allowedCores = status('self', 'Cpus_allowed_list')
  .split(',')
  .flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });

function pin(pid, cores) {
  execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', cores.join(','), `${pid}`], { stdio: 'ignore' });
}

/** Runs `work` with the measured processes on one core, and this process and `drivers` on the others. */
export async function onOneCore(measured, drivers, work) {
  if (allowedCores.length === 1) return work();
  for (const pid of measured) pin(pid, allowedCores.slice(-1));
  for (const pid of [process.pid, ...drivers]) pin(pid, allowedCores.slice(0, -1));
  try {
    return await work();
  } finally {
    pin(process.pid, allowedCores);
  }
}

/** The command that starts Node on the core of the measured processes. */
export const pinnedNode = ['taskset', '--cpu-list', `${allowedCores.at(-1)}`, process.execPath];

import { StanchionError } from '../kernel/errors.js';
import { interrupt } from './interrupt.js';

/** Becomes another program, with this process's id, stdio, IPC channel and `process.env`. `file` is a path. */
export function replaceProcess(file: string, args: string[]): never {
  const channel = (process.channel as { fd?: number } | undefined)?.fd ?? -1;
  // Node took this variable out of the environment as it started.
  if (channel >= 0) process.env.NODE_CHANNEL_FD = String(channel);
  const reason = interrupt().exec([file, ...args].map((word) => `${word}\0`).join(''), channel);
  throw new StanchionError('ERR_STANCHION_EXEC', `Cannot start ${file}: ${reason}. Check that it can be executed.`);
}

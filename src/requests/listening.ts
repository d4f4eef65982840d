// Tells a server from a job. Short budgets and containment are for a process that has clients to protect.
import type { Settings } from '../config/settings.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrapBuiltin } from '../host/wrap.js';
import { isMainThread } from '../host/workers.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { apply } from '../kernel/primordials.js';

const SHARED_AS = 'stanchion.listening';

const isOpen = hiddenField<boolean>();
let openServers = 0;
/** Whether the main thread listens, where its Workers can see it. */
let mainListens: Int32Array | undefined;
const listeners: (() => void)[] = [];

/** Whether a server of the program's is open. One that is closing counts until its last connection has ended. */
export const isListening = (): boolean => openServers > 0 || (mainListens !== undefined && mainListens[0] === 1);

export function whenListeningChanges(listener: () => void): void {
  listeners.push(listener);
}

export function noteServer(server: object, open: boolean): void {
  if ((isOpen.get(server) ?? false) === open) return;
  isOpen.set(server, open);
  openServers += open ? 1 : -1;
  if (openServers !== Number(open)) return;
  if (isMainThread && mainListens) mainListens[0] = openServers;
  for (const listener of listeners) listener();
}

/** Node binds a UDP socket by itself at the first `send`, with these options. That one is only a client. */
const isImplicitBind = (options?: { port?: number; exclusive?: boolean }): boolean =>
  options?.port === 0 && options.exclusive === true;

function noticeDatagramServers({ Socket }: typeof import('node:dgram')): void {
  wrapBuiltin(Socket.prototype, 'bind', (next) => {
    return function (this: InstanceType<typeof Socket>, ...args: unknown[]): unknown {
      if (!isImplicitBind(args[0] as object)) {
        this.prependOnceListener('listening', () => {
          noteServer(this, true);
          this.prependOnceListener('close', () => noteServer(this, false));
        });
      }
      return apply(next, this, args);
    };
  });
}

/** http.ts reports the servers that build on `net`. */
export function installListeningHooks(): void {
  whenBuiltinLoads('dgram', noticeDatagramServers);
  const SharedMemory = globalThis.SharedArrayBuffer as SharedArrayBufferConstructor | undefined;
  whenBuiltinLoads<typeof import('node:worker_threads')>('worker_threads', (threads) => {
    if (!isMainThread) return void (mainListens = threads.getEnvironmentData(SHARED_AS) as Int32Array | undefined);
    if (!SharedMemory) return;
    mainListens = new Int32Array(new SharedMemory(4));
    mainListens[0] = Number(openServers > 0);
    threads.setEnvironmentData(SHARED_AS, mainListens);
  });
}

/** The budget of a task that starts now. */
export function defaultTaskBudget({ taskMs, taskIsSet, startupMs }: Settings): number {
  return taskIsSet || isListening() ? taskMs : startupMs;
}

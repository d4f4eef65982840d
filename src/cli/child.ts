// Runs a program as a child of the command, which then behaves as much like that program as it can.
import { type ChildProcess, type SendHandle, type Serializable, spawn } from 'node:child_process';
import os from 'node:os';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';

export const STOP_SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** Passes on to `child` each of these signals that this process gets. Returns the set of those that have come. */
export function forwardSignals(child: ChildProcess, signals: NodeJS.Signals[]): ReadonlySet<NodeJS.Signals> {
  const received = new Set<NodeJS.Signals>();
  for (const signal of signals) {
    process.on(signal, () => {
      // A terminal sends Ctrl-C to the child as well, and many servers take a second one as "quit at once".
      const wasSentToGroup = signal === 'SIGINT' && process.stdin.isTTY && received.size === 0;
      received.add(signal);
      setTimeout(() => child.kill(signal), wasSentToGroup ? 2000 : 0).unref();
    });
  }
  return received;
}

/** The exit code that a shell gives a program that a signal ended. */
export const exitCodeFor = (signal: NodeJS.Signals): number => 128 + os.constants.signals[signal];

/** Lets the child talk to the process manager that started this command. */
function relayMessages(child: ChildProcess): void {
  // With a callback, a message for a side that has gone is dropped, and raises no 'error' event.
  const drop = (): void => {};
  process.on('message', (message, handle) => child.send(message as Serializable, handle as SendHandle, drop));
  child.on('message', (message, handle) => process.send!(message, handle, drop));
  process.on('disconnect', () => child.connected && child.disconnect());
  child.on('disconnect', () => process.connected && process.disconnect());
}

/** Runs Node with these arguments, and ends as it does: by the same signal, or else with the code that this gives. */
export function standInForNode(args: string[]): Promise<number> {
  const channel = process.connected ? (['ipc'] as const) : [];
  const child = spawn(process.execPath, args, { stdio: ['inherit', 'inherit', 'inherit', ...channel] });
  forwardSignals(
    child,
    process.platform === 'win32' ? STOP_SIGNALS : [...STOP_SIGNALS, 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'],
  );
  if (process.connected) relayMessages(child);
  return new Promise((resolve, reject) => {
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const problem = `Cannot start ${process.execPath} (${code}). Check that it can be executed.`;
      reject(new StanchionError('ERR_STANCHION_EXEC', printable(problem)));
    });
    child.on('close', (code, signal) => {
      if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
      resolve(code ?? exitCodeFor(signal!));
    });
  });
}

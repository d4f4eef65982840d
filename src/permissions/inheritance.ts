// What a child process or Worker must know in order to stay under the same permissions.
import { ownCode } from '../host/native.js';
import { isMainThread } from '../host/thread.js';

export const FLAGS_VARIABLE = 'STANCHION_PERMISSION_FLAGS';
export const LEARN_VARIABLE = 'STANCHION_LEARN';
export const WATCH_VARIABLE = 'STANCHION_SANDBOX_WATCH';
export const LINEAGE_VARIABLE = 'STANCHION_LINEAGE';

export interface Lineage {
  /** The folders of the program's own code. */
  appFolders: string[];
  /** The package that started this process or thread. It is empty for unowned code, and absent for the app. */
  starter: string | undefined;
}

export function readLineage(): Lineage | undefined {
  const threads = isMainThread ? undefined : process.getBuiltinModule('node:worker_threads');
  const text = threads?.getEnvironmentData(LINEAGE_VARIABLE) ?? process.env[LINEAGE_VARIABLE];
  return text ? (JSON.parse(text as string) as Lineage) : undefined;
}

/** `NODE_OPTIONS` with Stanchion's preload before any other. */
export function withChildPreload(options: string | undefined): string {
  const flag = `--require ${JSON.stringify(`${ownCode}register-child.js`)}`;
  return options?.startsWith(flag) && (options[flag.length] ?? ' ') === ' '
    ? options
    : `${flag} ${options ?? ''}`.trimEnd();
}

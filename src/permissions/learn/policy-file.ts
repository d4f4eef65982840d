// Finds the file that `learn` adds to, and replaces it safely.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseConfig, readConfigText } from '../../config/file.js';
import type { Config } from '../../config/schema.js';
import { findConfigFile } from '../../config/settings.js';
import { StanchionError } from '../../kernel/errors.js';
import { realPath } from '../../host/paths.js';

const NEW_FILE = '{\n  "version": 1\n}\n';
/** An update takes milliseconds, so an older lock was left by a process that died. */
const STALE_LOCK_MS = 10_000;

async function lock(file: string): Promise<number> {
  for (;;) {
    try {
      return fs.openSync(file, 'wx');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      const age = Date.now() - (fs.lstatSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
      if (Math.abs(age) > STALE_LOCK_MS) fs.rmSync(file, { force: true });
      await sleep(20);
    }
  }
}

/** `flag` is the value of `--config`. The file need not exist yet. */
export const policyFileFor = (flag: string | undefined): string =>
  path.resolve(flag ?? (process.env.STANCHION_CONFIG || findConfigFile(process.cwd())) ?? 'stanchion.json');

export const readPolicyText = (file: string): string => (fs.existsSync(file) ? readConfigText(file) : NEW_FILE);

/**
 * Replaces the config file in one step with what `edit` makes of it. The new text is written to the lock file,
 * which then takes the old one's place, so runs that end together each see the other's additions.
 */
export async function updatePolicyFile(file: string, edit: (text: string, config: Config) => string): Promise<void> {
  const target = realPath(file);
  const draft = `${target}.lock`;
  let fd: number | undefined;
  try {
    fd = await lock(draft);
    const text = readPolicyText(file);
    const edited = edit(text, parseConfig(text, file));
    parseConfig(edited, file);
    const old = fs.statSync(target, { throwIfNoEntry: false });
    if (old && edited === text) return fs.rmSync(draft);
    if (old) fs.fchmodSync(fd, old.mode);
    fs.writeFileSync(fd, edited);
    fs.fsyncSync(fd);
    fs.renameSync(draft, target);
  } catch (error) {
    if (fd !== undefined) fs.rmSync(draft, { force: true });
    if (error instanceof StanchionError || !(error as NodeJS.ErrnoException).syscall) throw error;
    const problem = `Cannot write ${file} (${(error as NodeJS.ErrnoException).code}). Check its folder and mode.`;
    throw new StanchionError('ERR_STANCHION_LEARN', problem);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { parseConfig, readConfigText } from '../config/file.js';
import type { Config } from '../config/schema.js';
import { printable } from '../kernel/printable.js';
import { usageError } from '../kernel/user-error.js';
import { attempt } from '../host/paths.js';
import { type Change, diffPolicies } from '../permissions/policy-diff.js';

export const usage = `Usage: stanchion diff OLD.json NEW.json

Shows which package gained (+) or lost (-) which permission. Exits with 1 on a gain.
Either file may be a pipe: stanchion diff <(git show main:stanchion.json) stanchion.json`;

function load(file: string): Config {
  const stats = attempt(() => fs.statSync(file));
  const text = stats?.isFIFO() ? new TextDecoder().decode(fs.readFileSync(file)) : readConfigText(file);
  return parseConfig(text, file);
}

/** `remarkOn` gives what follows a change on its line. */
export function printChanges(changes: Change[], remarkOn: (change: Change) => string = () => ''): void {
  for (const change of changes)
    console.log(printable(`${change.isGain ? '+' : '-'} ${change.holder}: ${change.what}${remarkOn(change)}`));
  const gains = changes.filter(({ isGain }) => isGain).length;
  console.log(changes.length === 0 ? 'No permission changed.' : `\n${gains} gained, ${changes.length - gains} lost.`);
}

export function main(args: string[]): number {
  const { positionals } = parseArgs({ args, allowPositionals: true });
  if (positionals.length !== 2) throw usageError('Name two files: stanchion diff OLD.json NEW.json');
  const changes = diffPolicies(load(positionals[0]!), load(positionals[1]!));
  printChanges(changes);
  return changes.some(({ isGain }) => isGain) ? 1 : 0;
}

#!/usr/bin/env node
import { loadEntry } from '../host/own-modules.js';

// Node's loader is several times slower than Stanchion's own, and a server's start-up begins here.
const { exitOnUserError, usageError } = loadEntry<typeof import('../kernel/user-error.js')>('kernel/user-error.js');

/** Each command is a file in this folder. */
export interface Command {
  /** What `stanchion COMMAND --help` prints. */
  usage: string;
  /** Returns the exit code, or nothing to leave it to the program that it started. */
  main(args: string[]): number | void | Promise<number | void>;
}

const COMMANDS: Record<string, string> = {
  run: 'Run a program under protection',
  learn: 'Record what each package does, and write stanchion.json',
  diff: 'Show which package gained or lost which permission',
  doctor: 'Test each protection on this Node and system',
  report: 'Summarise an event log',
  addons: 'Find and fix binding bugs in native addons',
};

function overview(): string {
  const rows = Object.entries(COMMANDS).map(([name, summary]) => `  ${name.padEnd(8)}${summary}`);
  return ['Usage: stanchion COMMAND [--help]', '', ...rows].join('\n');
}

function dispatch([name, ...args]: string[]): ReturnType<Command['main']> {
  const wantsHelp = (word: string | undefined): boolean => word === '--help' || word === '-h' || word === 'help';
  if (name === undefined) return (console.error(overview()), 2);
  if (wantsHelp(name)) return console.log(overview());
  if (name === '--version' || name === '-v') return console.log(require('../../package.json').version);
  if (!Object.hasOwn(COMMANDS, name)) {
    const { suggest } = loadEntry<typeof import('../config/suggest.js')>('config/suggest.js');
    throw usageError(`Unknown command "${name}". ${suggest(name, Object.keys(COMMANDS))}`);
  }
  const command = loadEntry<Command>(`cli/${name}.js`);
  return args[0] === '--help' || args[0] === '-h' ? console.log(command.usage) : command.main(args);
}

function finish(code: number | void): void {
  if (code !== undefined) process.exitCode = code;
}

try {
  const result = dispatch(process.argv.slice(2));
  if (result instanceof Promise) result.then(finish, exitOnUserError);
  else finish(result);
} catch (error) {
  exitOnUserError(error);
}

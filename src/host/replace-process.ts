import { spawn } from 'node:child_process';

/** Becomes another program, with this process's id, stdio and `process.env`. */
export function replaceProcess(file: string, args: string[]): void {
  spawn(file, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code));
}

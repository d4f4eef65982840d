import fs from 'node:fs';
import path from 'node:path';

const SCRIPT = /\.([cm]?[jt]s|[jt]sx)$/;
const MAX_FILE_BYTES = 8 * 1024 * 1024;
const MAX_SHOWN = 160;

/**
 * The text at `file:line`, or nothing. A log is outside data, and a report gets passed around, so this opens only
 * regular files that are scripts.
 */
export function sourceLine(location: string): string {
  const [, file, line] = /^(.+):([1-9]\d{0,8})$/s.exec(location) ?? [];
  if (file === undefined || !path.isAbsolute(file)) return '';
  try {
    const real = fs.realpathSync(file);
    const stats = fs.statSync(real);
    if (!SCRIPT.test(real) || !stats.isFile() || stats.size > MAX_FILE_BYTES) return '';
    // These are the line ends that V8 counts.
    const lines = fs.readFileSync(real, 'utf8').split(/\r\n|[\n\r\u2028\u2029]/, Number(line));
    const text = lines[Number(line) - 1]?.trim().replaceAll('\t', ' ') ?? '';
    return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text;
  } catch {
    return '';
  }
}

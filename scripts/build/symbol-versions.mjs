import fs from 'node:fs';
import { fail } from './tools.mjs';

/** The newest symbols that every supported system has: those of RHEL 8, which Node's own builds need too. */
export const NEWEST = { GLIBC: '2.28', GLIBCXX: '3.4.25', CXXABI: '1.3.11' };

/** Ends the build if a binary could not load on the oldest supported system. @param {string} binary */
export function checkSymbolVersions(binary) {
  const contents = fs.readFileSync(binary, 'latin1');
  if (/\0_Z\w*St3__1/.test(contents)) fail(`${binary} was compiled against libc++, whose types Node does not share.`);
  for (const [family, newest] of Object.entries(NEWEST)) {
    for (const [name, version = ''] of contents.matchAll(new RegExp(`${family}_([\\d.]+)`, 'g'))) {
      if (version.localeCompare(newest, 'en', { numeric: true }) <= 0) continue;
      fail(
        `${binary} needs ${name}, which is newer than ${newest}. \`objdump -T\` shows which function to do without.`,
      );
    }
  }
}

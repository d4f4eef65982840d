// Reads the examples on a page of the manual, so that a test can run them.
import fs from 'node:fs';
import path from 'node:path';

/** The text of each fenced block in this language. */
export function blocksOf(page, language) {
  const text = fs.readFileSync(path.join(import.meta.dirname, '../..', page), 'utf8');
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)\\n\`\`\`$`, 'gm'))].map(([, block]) => block);
}

/** The lines of the `console` blocks, which hold commands and their output. */
export const consoleLines = (page) =>
  blocksOf(page, 'console').flatMap((block) =>
    block.split('\n').map((line, index) => ({ line, startsBlock: index === 0 })),
  );

/** Matches a whole line of output, however it is indented. On a page, `…` stands for any text. */
export function patternOf(line) {
  const literal = line.trim().replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(`^ *${literal.replaceAll('…', '.*')}$`, 'm');
}

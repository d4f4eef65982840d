import type { SourceFile } from '../project/source-file.js';
import type { RuleName } from '../rules/catalog.js';

const COMMENT = /(?:\/\/|\/\*|#)\s*stanchion-ignore(?![\w-])((?:[\s,]*[a-z]+(?:-[a-z]+)*)*)/;

/** `// stanchion-ignore RULE, RULE: reason`, at the end of the line or alone on the line above. With no rule, it covers all. */
export function isSuppressed(source: SourceFile, line: number, rule: RuleName): boolean {
  const above = line > 1 ? source.line(line - 1) : '';
  return [source.line(line), /^\s*(\/\/|\/\*|#)/.test(above) ? above : ''].some((text) => {
    const rules = COMMENT.exec(text)?.[1]!
      .split(/[\s,]+/)
      .filter(Boolean);
    return rules !== undefined && (rules.length === 0 || rules.includes(rule));
  });
}

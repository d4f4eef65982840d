const TOKEN = /--[^\n]*|\/\*[^]*?(?:\*\/|$)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|\w+|\S/g;

/** The files that some SQL opens by ATTACH or VACUUM INTO. Undefined stands for one whose name is computed. */
export function filesOpenedBy(sql: string): (string | undefined)[] {
  if (!/attach|vacuum/i.test(sql)) return [];
  const tokens = (sql.match(TOKEN) ?? []).filter((token) => !/^(--|\/\*)/.test(token));
  const files: (string | undefined)[] = [];
  const is = (index: number, word: string): boolean => tokens[index]?.toLowerCase() === word;
  for (let index = 0; index < tokens.length; index++) {
    if (index > 0 && !/^[;\uFEFF]$/.test(tokens[index - 1]!)) continue;
    const into = is(index, 'vacuum') ? [index + 1, index + 2].find((at) => is(at, 'into')) : undefined;
    const at = is(index, 'attach') ? index + (is(index + 1, 'database') ? 2 : 1) : into && into + 1;
    if (at === undefined) continue;
    const isLiteral = tokens[at]?.startsWith("'") && (is(at + 1, 'as') || is(at + 1, ';') || at + 1 === tokens.length);
    files.push(isLiteral ? tokens[at]!.slice(1, -1).replaceAll("''", "'") : undefined);
  }
  return files;
}

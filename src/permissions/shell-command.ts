/** Words that the shell acts on itself. Those that are programs too, such as `echo`, are harmless either way. */
const SHELL_WORDS = new Set(
  (
    '! . : [ [[ alias bg break builtin case cd command continue coproc declare do done elif else enable esac eval exec ' +
    'exit export fc fg fi for function getopts hash history if jobs let local mapfile printf read readarray readonly ' +
    'return select set shift shopt source test then time trap type typeset ulimit umask unalias unset until wait while ' +
    'compgen complete bind pushd popd'
  ).split(' '),
);

const PLAIN = String.raw`[^\s'"\\\x60$;&|<>(){}#]`;
const WORD = String.raw`(?:${PLAIN}|'[^']*'|"(?:[^"\\\x60$]|\\[^\n])*"|\\[^\n])`;
/** Redirections that touch no file. */
const HARMLESS = String.raw`[12]?>&[12]|[12]?>>?[ \t]*/dev/null|<[ \t]*/dev/null`;
const TOKEN = new RegExp(
  String.raw`[ \t]*(?:(&&|\|\||[;|\n])|(?:${HARMLESS})(?=[\s;|]|&&|$)|(${WORD}(?:${WORD}|#)*))`,
  'y',
);
const PROGRAM = /^(?:([\w@%+,./-]+)|"([\w@+,./ -]+)"|'([\w@+,./ -]+)')$/;
const LONGEST = 128 * 1024;

/**
 * The programs that a POSIX shell would start for `command`. Undefined if the command asks the shell for more
 * than that, such as a substitution, a variable or a redirection: then only leave to run the shell will do.
 */
export function programsIn(command: string): string[] | undefined {
  const text = command.trimEnd();
  if (text.length > LONGEST || /[^\S \t\n]/.test(command.slice(text.length))) return undefined;
  const programs: string[] = [];
  let expectsProgram = true;
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length;) {
    const [token, operator, word] = TOKEN.exec(text) ?? [];
    if (token === undefined) return undefined;
    if (operator) expectsProgram = true;
    if (word === undefined || !expectsProgram) continue;
    const [, bare, quoted, singleQuoted] = PROGRAM.exec(word) ?? [];
    const program = bare ?? quoted ?? singleQuoted;
    if (program === undefined || SHELL_WORDS.has(program)) return undefined;
    programs.push(program);
    expectsProgram = false;
  }
  return programs.length > 0 ? programs : undefined;
}

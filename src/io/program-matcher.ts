// Matches a program against a `run` list. Names are compared by the file that they lead to, so a changed PATH cannot
// pass another program off under a granted name.
import { attempt, basename, delimiter, isAbsolute, realPath, realPathOfLink, sep, stat } from '../host/paths.js';
import { type Places, expandPath } from './path-matcher.js';
import type { Matcher, Use } from './use.js';

const { execPath } = process;
const EXTENSIONS = process.platform === 'win32' ? ['', '.exe', '.com'] : [''];
const isPath = (program: string): boolean => program.includes('/') || program.includes(sep);

/** The file that would run. Its last name is kept even if it is a link, since some programs act by their name. */
export function locateProgram(program: string, searchPath: string, cwd: string): string | undefined {
  const from = (file: string): string => (isAbsolute(file) ? file : `${cwd}${sep}${file}`);
  if (isPath(program)) return realPathOfLink(from(program));
  for (const folder of searchPath.split(delimiter)) {
    for (const extension of EXTENSIONS) {
      const file = `${from(folder)}${sep}${program}${extension}`;
      const stats = attempt(() => stat(file, { throwIfNoEntry: false }));
      if (stats?.isFile() && (sep !== '/' || stats.mode & 0o111)) return realPathOfLink(file);
    }
  }
  return undefined;
}

const isSameProgram = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && b !== undefined && basename(a) === basename(b) && realPath(a) === realPath(b);

/** How a policy names a program: by its bare name where the process's own PATH finds that very file. */
export function programName(program: string, searchPath: string, cwd: string, places: Places): string {
  const file = locateProgram(program, searchPath, cwd);
  if (file === undefined) return program;
  if (realPath(file) === execPath) return 'node';
  return isSameProgram(file, locateProgram(basename(file), places.searchPath, places.root)) ? basename(file) : file;
}

export class ProgramMatcher implements Matcher {
  constructor(
    readonly entries: readonly string[],
    readonly places: Places,
  ) {}

  /** The files that a name or path stands for. */
  locate(program: string): string[] {
    const { searchPath, root } = this.places;
    const file = locateProgram(isPath(program) ? expandPath(program, this.places) : program, searchPath, root);
    return [...(file === undefined ? [] : [file]), ...(program === 'node' ? [execPath] : [])];
  }

  #find(program: string, isSame: (a: string, b: string) => boolean): string | undefined {
    if (this.entries.includes(program)) return program;
    const files = this.locate(program);
    return this.entries.find((entry) =>
      this.locate(entry).some((listed) => files.some((file) => isSame(listed, file))),
    );
  }

  covering({ kind, resource }: Use): string | undefined {
    return (
      this.#find(resource, isSameProgram) ?? (kind === 'shell-program' ? this.#find('sh', isSameProgram) : undefined)
    );
  }

  touching({ resource }: Use): string | undefined {
    return this.#find(resource, (a, b) => basename(a) === basename(b) || realPath(a) === realPath(b));
  }
}

import type { Places } from '../io/path-matcher.js';

/** Read from the environment at start-up, before any package can change it. */
export function standardFolders(root: string, realPath: (file: string) => string): Omit<Places, 'packages'> {
  const { HOME, USERPROFILE, TMPDIR, TMP, TEMP, PATH } = process.env;
  return {
    root: realPath(root),
    home: realPath(HOME || USERPROFILE || '/'),
    temp: realPath(TMPDIR || TMP || TEMP || '/tmp'),
    searchPath: PATH ?? '/usr/bin:/bin',
  };
}

// An entry of a `read` or `run` list and a path, on two lines, in a tree with links. The kernel says where paths lead.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { project } from '../../test/support/project.mjs';
import { grammar, orNothing, product } from '../support.mjs';

const { entryProblem } = product('config/sections/permissions');
const { realPath } = product('host/paths');
const { PackageFolders } = product('identity/package-folders');
const { PathMatcher } = product('io/path-matcher');
const { ProgramMatcher, programName } = product('io/program-matcher');

const root = project({ 'a/b/f': '', 'a/f': '', 'ab/f': '', 'b/f': '', f: '' });
const LINKS = { 'a/up': '..', 'a/out': '../b', deep: 'a/b', loop: 'loop', gone: 'a/missing', 'b/g': '../a/f' };
for (const [link, target] of Object.entries(LINKS)) fs.symlinkSync(target, path.join(root, link));
for (const program of ['a/f', 'b/f']) fs.chmodSync(path.join(root, program), 0o755);
const [home, temp] = [path.join(root, 'a'), path.join(root, 'b')];
const places = { root, home, temp, searchPath: `${home}:${temp}`, packages: new PackageFolders([root]) };

export const seeds = ['./a\na/b/f', 'a*\nab/f', 'only:deep\ndeep/.', '~/out\ndeep/../up/b/f', '$TMPDIR\nb/g', 'f\na/f'];
export const words = ['/', '..', '.', '*', '~', 'only:', 'a', 'b', 'f', ...Object.keys(LINKS)];
export const generate = grammar(
  {
    start: ['‹path›\n‹path›', '‹path›*\n‹path›', 'only:‹path›\n‹path›', '~/‹path›\n‹path›', '‹name›\n‹path›'],
    path: ['‹name›', '‹name›/‹path›'],
    name: ['a', 'a', 'b', 'f', 'ab', '.', '..', 'up', 'out', 'deep', 'g', 'gone', 'loop'],
  },
  6,
);

const kernelPath = (file) => orNothing(() => fs.realpathSync.native(file));
const expanded = (entry) => path.resolve(root, entry.replace(/^~(?=\/|$)/, home).replace(/^\$TMPDIR(?=\/|$)/, temp));

function isGranted(entry, file) {
  if (entry.startsWith('only:')) return file === kernelPath(expanded(entry.slice(5)));
  if (entry.endsWith('*')) {
    const pattern = expanded(entry);
    const folder = kernelPath(path.dirname(pattern));
    return folder && file.startsWith(path.join(folder, path.basename(pattern)).slice(0, -1));
  }
  const folder = kernelPath(expanded(entry));
  return folder && path.relative(folder, file).split('/')[0] !== '..';
}

export function check(text) {
  const [entry, spelled = ''] = text.split('\n');
  if (entryProblem('read', entry) || entry.startsWith('package:') || spelled.includes('\0')) return false;
  const file = `${root}/${spelled}`;
  const matcher = new PathMatcher([entry], places);
  const use = { permission: 'read', kind: 'file', resource: realPath(file) };
  const real = kernelPath(file);
  if (!real) return false;
  // A name that does not exist takes the walk that stands in for the kernel.
  if (fs.statSync(real).isDirectory()) assert.equal(realPath(`${file}/no such`), path.join(real, 'no such'));
  // Where the entry itself leads nowhere, the kernel has no answer.
  const expected = isGranted(entry, real);
  if (expected !== undefined && kernelPath(expanded(entry.replace(/^only:|\*$/g, '')))) {
    assert.equal(matcher.covering(use) !== undefined, expected);
  }

  if (entryProblem('run', entry)) return true;
  const programs = new ProgramMatcher([entry], places);
  const run = { permission: 'run', kind: 'program', resource: programName(file, places.searchPath, root, places) };
  if (programs.covering(run) === undefined) return true;
  const listed = entry.includes('/') ? expanded(entry) : path.join(home, entry);
  assert.equal(
    real,
    realPath(kernelPath(listed) || entry.includes('/') ? listed : path.join(temp, entry)),
    'it grants another program',
  );
  assert.notEqual(programs.touching(run), undefined);
  return true;
}

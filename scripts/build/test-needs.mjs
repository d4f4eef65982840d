// Reads from test files what must be installed before they run, so that there is no second list to keep in step.
import fs from 'node:fs';
import path from 'node:path';
import { SYSTEM_TOOLS } from './system-tools.mjs';
import { fail, root } from './tools.mjs';

const tests = path.join(root, 'test');
export const testAreas = () => fs.readdirSync(tests);

/** @param {string} name an area under test/, or a test file */
export function testFiles(name) {
  if (name.endsWith('.mjs')) return [path.resolve(name)];
  const area = path.join(tests, name);
  if (!fs.existsSync(area)) fail(`there is no test area named ${name}. Choose from: ${testAreas()}.`);
  return fs.readdirSync(area).flatMap((file) => (file.endsWith('.test.mjs') ? [path.join(area, file)] : []));
}

/**
 * What these files and the test modules that they import need: the system tools that they name in `needs(...)`, and
 * the folders of npm packages of their areas and of any area that they name as '../AREA/packages'.
 * @param {string[]} files
 */
export function needsOf(files) {
  const reached = new Set(files);
  /** @type {Record<'tools' | 'folders', Set<string>>} */
  const { tools, folders } = { tools: new Set(), folders: new Set() };
  for (const file of reached) {
    const text = fs.readFileSync(file, 'utf8');
    for (const [call] of text.matchAll(/\bneeds\([^)]*\)/g))
      for (const [, name = ''] of call.matchAll(/'(.+?)'/g)) if (name in SYSTEM_TOOLS) tools.add(name);
    folders.add(path.join(tests, path.relative(tests, file).split(path.sep)[0] ?? '', 'packages'));
    for (const [, area = ''] of text.matchAll(/'\.\.\/(\w+)\/packages'/g))
      folders.add(path.join(tests, area, 'packages'));
    for (const [, specifier = ''] of text.matchAll(/ from '(\.[^']+\.mjs)'/g)) {
      const imported = path.join(file, '..', specifier);
      if (imported.startsWith(tests + path.sep) && fs.existsSync(imported)) reached.add(imported);
    }
  }
  return { tools: [...tools], folders: [...folders].filter((folder) => fs.existsSync(folder)) };
}

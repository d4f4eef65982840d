import { createRequire } from 'node:module';
import path from 'node:path';
import { packageRoot } from '../../support/project.mjs';

/** The path of a compiled module that the package does not export. */
export const internalPath = (name) => path.join(packageRoot, 'dist', `${name}.js`);
export const internal = (name) => createRequire(import.meta.url)(internalPath(name));

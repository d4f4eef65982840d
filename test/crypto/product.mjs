// The entry points that package.json gives this runtime, so that the same tests run on Node and on Deno.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { packageRoot } from '../support/project.mjs';

const { exports } = JSON.parse(fs.readFileSync(path.join(packageRoot, 'package.json'), 'utf8'));

export const entryUrl = (name) =>
  pathToFileURL(path.join(packageRoot, exports[name][globalThis.Deno ? 'deno' : 'default'])).href;

export const { bcrypt, box, secretbox, randomBytes, TimeoutError } = await import(entryUrl('./crypto'));
export const bcryptDropIn = await import(entryUrl('./crypto/bcrypt'));
export const naclDropIn = await import(entryUrl('./crypto/tweetnacl'));

export const packages = path.join(import.meta.dirname, 'packages');
export const requirePeer = createRequire(path.join(packages, 'package.json'));

export const toHex = (bytes) => Buffer.from(bytes).toString('hex');
export const fromHex = (hex) => new Uint8Array(Buffer.from(hex, 'hex'));
export const coded = (name) => ({ code: `ERR_STANCHION_${name}` });

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { cached } from '../../../scripts/build/cache.mjs';
import { headersOf } from '../../../scripts/build/interrupt.mjs';
import { packageRoot, project } from '../../support/project.mjs';

export const published = path.resolve(import.meta.dirname, '../packages/node_modules');
export const safeHeaders = path.join(packageRoot, 'include');
export const nodeHeaders = headersOf(process.execPath);
export const cxx = process.env.CXX ?? 'c++';

/** Builds one C or C++ file into an addon for the running Node, and returns its path. */
export function compile(source, flags = [], { inputs = [] } = {}) {
  const isC = source.endsWith('.c');
  const common = [isC ? '-std=gnu11' : '-std=gnu++20', '-shared', '-fPIC', '-DNODE_GYP_MODULE_NAME=addon'];
  const includes = [nodeHeaders, path.join(published, 'nan'), path.join(published, 'node-addon-api')];
  const args = [...common, ...includes.flatMap((folder) => ['-isystem', folder]), '-I', safeHeaders];
  const destination = project();
  // Sources sit in throwaway folders, so the cache is keyed on their text and not on their paths.
  const texts = [source, ...inputs].map((file) => fs.readFileSync(file, 'latin1'));
  const label = JSON.stringify([process.version, cxx, common, flags, texts]);
  const headers = texts.some((text) => text.includes('<stanchion/')) ? [safeHeaders] : [];
  cached({ label, inputs: headers, destination }, (folder) => {
    const output = ['-o', path.join(folder, 'addon.node')];
    execFileSync(isC ? 'cc' : cxx, [...args, source, ...flags, ...output], { timeout: 600_000 });
  });
  return path.join(destination, 'addon.node');
}

export const SANITIZERS = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all'];

/** The environment in which stock Node can load an addon built with SANITIZERS. */
export function sanitized() {
  const runtime = (name) => execFileSync(cxx, [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
  return {
    LD_PRELOAD: `${runtime('libasan.so')} ${runtime('libstdc++.so')}`,
    ASAN_OPTIONS: 'detect_leaks=0:handle_segv=0:allow_user_segv_handler=1:symbolize=0',
  };
}

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { writeBundle } from './bundle.mjs';
import { root, run } from './tools.mjs';

const require = createRequire(import.meta.url);

/** Compiles src/ into dist/, with the files that the compiler does not carry over. */
export function buildJavaScript() {
  if (!fs.existsSync(path.join(root, 'node_modules/typescript')))
    run('npm', ['ci', '--ignore-scripts', '--include=dev']);
  const dist = path.join(root, 'dist');
  fs.rmSync(dist, { recursive: true, force: true });
  const compiler = path.join(root, 'node_modules/typescript/bin/tsc');
  run(process.execPath, [compiler, '--emitDeclarationOnly']);
  // It imports the compiler, which a fresh clone has only now.
  require('./harden/index.mjs').compileHardened(dist, compiler);
  writeBundle(dist);
  fs.chmodSync(path.join(dist, 'cli/main.js'), 0o755);

  fs.cpSync(path.join(root, 'src'), dist, { recursive: true, filter: (file) => !/\.m?ts$/.test(file) });
  // The grammar's package is 50 MB and has an install script, so users get its wasm alone.
  const grammar = path.join(root, 'node_modules/tree-sitter-cpp');
  fs.mkdirSync(path.join(dist, 'addons'), { recursive: true });
  fs.copyFileSync(path.join(grammar, 'tree-sitter-cpp.wasm'), path.join(dist, 'addons/tree-sitter-cpp.wasm'));
  fs.copyFileSync(path.join(grammar, 'LICENSE'), path.join(dist, 'addons/tree-sitter-cpp.LICENSE'));

  const { jsonSchema } = require(path.join(dist, 'config/schema.js'));
  fs.writeFileSync(path.join(dist, 'schema.json'), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
}

// Compiles src/ so that it keeps working after a dependency has polluted, deleted or replaced built-ins.
// src/kernel/intrinsics.ts says why. The TypeScript is rewritten first, while its types are known, and then compiled.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { API } from 'typescript/sync';
import { root, run } from '../tools.mjs';
import * as builtins from './builtins.mjs';
import * as pollution from './pollution.mjs';
import { Source, SyntaxKind } from './source.mjs';
import * as unpacking from './unpacking.mjs';

/** @import { Node } from './source.mjs' */

const INTRINSICS = 'kernel/intrinsics.js';
const REALM_INTRINSICS = 'kernel/realm-intrinsics.js';
/**
 * The commands and Deno's entry points never share a process with a server's dependencies for long. The preloads and
 * Stanchion's own loader run before kernel/intrinsics.ts has loaded.
 */
const LEFT_ALONE =
  /^(addons|cli)\/|\.mts$|\.d\.ts$|^(kernel\/intrinsics|register[\w-]*|host\/(archive|own-code|own-modules))\.ts$/;
const REWRITES = {
  replacements: [...builtins.replacements, ...pollution.replacements, ...unpacking.replacements],
  wrappings: [...builtins.wrappings, ...pollution.wrappings, ...unpacking.wrappings],
};

/** A function whose text is put in a template is compiled elsewhere, where no helper exists. @param {Source} source */
function quotedFunctions({ tree, checker }) {
  /** @type {Node[]} */
  const found = [];
  (function visit(/** @type {Node} */ node) {
    if (node.kind === SyntaxKind.TemplateSpan) {
      const declaration = checker.getTypeAtLocation(node.expression).getSymbol()?.valueDeclaration;
      const kinds = [SyntaxKind.FunctionDeclaration, SyntaxKind.FunctionExpression, SyntaxKind.ArrowFunction];
      if (declaration && kinds.includes(declaration.kind)) found.push(declaration.resolve());
    }
    node.forEachChild(visit);
  })(tree);
  return found;
}

/** Writes the rewritten TypeScript below `folder`. @param {string} folder */
function rewriteSources(folder) {
  const config = path.join(root, 'tsconfig.json');
  const api = new API({ cwd: root });
  try {
    const project = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    if (!project) throw new Error(`Cannot open ${config}.`);
    const sources = project.program.getRootFileNames().flatMap((file) => {
      const name = path.relative(path.join(root, 'src'), file).replaceAll(path.sep, '/');
      return LEFT_ALONE.test(name)
        ? []
        : new Source(project.program.getSourceFile(file), project.checker, name, REWRITES);
    });
    const quoted = new Set(sources.flatMap(quotedFunctions));
    for (const source of sources) {
      source.untouched = quoted;
      fs.writeFileSync(path.join(folder, source.name), source.print(source.tree));
    }
    return sources;
  } finally {
    api.close();
  }
}

/**
 * Gives a compiled file the names that its rewritten text uses.
 * @param {string} dist @param {Source} source @param {object} careful What kernel/intrinsics.ts itself exports.
 */
function addImports(dist, source, careful) {
  const file = path.join(dist, source.name.replace(/ts$/, 'js'));
  /** @param {string[]} names @param {string} from */
  const importing = (names, from) => {
    const specifier = path.posix.relative(path.posix.dirname(source.name), from).replace(/^(?!\.)/, './');
    return names.length > 0 ? `const { ${names.sort().join(', ')} } = require("${specifier}");\n` : '';
  };
  const captured = [...source.builtins.keys()];
  const ofRealm = captured.filter((name) => source.isSealed || (source.followsRealm && !Object.hasOwn(careful, name)));
  const shared = [...source.helpers, ...captured.filter((name) => !ofRealm.includes(name))];
  if (!source.isSealed) shared.push('CompilerObject: Object');
  const imports = importing(shared, INTRINSICS) + importing(ofRealm, REALM_INTRINSICS);
  const text = fs
    .readFileSync(file, 'utf8')
    .replace('"use strict";\n', (directive) => directive + imports)
    .replaceAll('mod && mod.__esModule', 'mod && Object.hasOwn(mod, "__esModule")');
  fs.writeFileSync(file, text);
}

/** The lines that capture what `sources` use, but for what is there already. @param {Source[]} sources @param {object} present */
function captures(sources, present) {
  const wanted = new Map(sources.flatMap((source) => [...source.builtins]));
  const names = [...wanted.keys()].filter((name) => !Object.hasOwn(present, name)).sort();
  return names.map((name) => `exports.${name} = ${wanted.get(name)};\n`).join('');
}

/** Writes the JavaScript of src/ to `dist`. Types must have been checked. @param {string} dist @param {string} compiler */
export function compileHardened(dist, compiler) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-build-'));
  try {
    for (const name of ['src', 'tsconfig.json', 'package.json']) {
      fs.cpSync(path.join(root, name), path.join(stage, name), { recursive: true });
    }
    const sources = rewriteSources(path.join(stage, 'src'));
    const types = ['--typeRoots', path.join(root, 'node_modules/@types')];
    run(process.execPath, [compiler, '-p', stage, '--noCheck', '--declaration', 'false', '--outDir', dist, ...types]);
    const intrinsics = path.join(dist, INTRINSICS);
    const require = createRequire(import.meta.url);
    const careful = require(intrinsics);
    delete require.cache[intrinsics];
    for (const source of sources) addImports(dist, source, careful);

    const shared = captures(
      sources.filter((source) => !source.followsRealm),
      careful,
    );
    fs.appendFileSync(intrinsics, `// The build added the lines below.\nconst { uncurry } = exports;\n${shared}`);
    const ofRealm = captures(
      sources.filter((source) => source.followsRealm),
      {},
    );
    const head = '"use strict";\n// Made by the build: the built-ins of the realm that loads it. See intrinsics.js.\n';
    const uncurry = 'const uncurry = Function.prototype.bind.bind(Function.prototype.call);\n';
    fs.writeFileSync(path.join(dist, REALM_INTRINSICS), head + uncurry + ofRealm);
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

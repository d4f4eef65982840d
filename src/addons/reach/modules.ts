// Loads the package's own modules into the machine, and stands in for the compiled addon and for other packages.
import path from 'node:path';
import { type AnyNode, type Identifier, type Literal, parse, type Program, type Statement } from 'acorn';
import { Type } from '../flow/js-types.js';
import type { Addon } from '../project/discover.js';
import { decoded, SourceFile } from '../project/source-file.js';
import { Refusal } from '../syntax/refusal.js';
import type { Routine } from '../syntax/tree.js';
import { globalNamed } from './built-ins.js';
import { evaluate, lookUp } from './expressions.js';
import type { Machine } from './machine.js';
import type { NativeClass, Registrations } from './registrations.js';
import { defineClass, defineFunction, execute, hoistFunctions } from './statements.js';
import { known, opaque, type Scope, type ScriptValue, thing, type Thing, UNDEFINED } from './values.js';

const MOST_SCRIPT_BYTES = 1 << 20;
const BINARY = /\.node$|(^|\/)(build|prebuilds)\/(?!.*\.[cm]?js$)/;
/** The packages whose export is a function that finds and loads the binary. */
const LOADERS = /^(bindings|node-gyp-build[\w-]*|pkg-prebuilds(\/bindings)?|require-addon|load-addon)$/;

const nativeFunction = (binding: Routine | undefined): Thing => thing(Type.function, { binding });
const functionsIn = (bindings: Map<string, Routine>): Map<string, ScriptValue> =>
  new Map([...bindings].map(([name, binding]) => [name, nativeFunction(binding)]));

function nativeClass({ construct, methods, statics }: NativeClass): Thing {
  const made = thing(Type.function, {
    binding: construct,
    properties: functionsIn(statics),
    isClass: true,
    isOpen: true,
  });
  made.properties.set('prototype', thing(Type.otherObject, { properties: functionsIn(methods), isOpen: true }));
  return made;
}

/** What `require` of the binary gives. */
function nativeExports({ root, functions, classes }: Registrations): Thing {
  if (root) return thing(Type.function, { binding: root, properties: functionsIn(functions), isOpen: true });
  const [only] = classes.values();
  if (only && classes.size === 1 && functions.size === 0 && !only.isProperty) return nativeClass(only);
  const exported = thing(Type.otherObject, { properties: functionsIn(functions), isOpen: true });
  for (const [name, each] of classes) if (each.isProperty) exported.properties.set(name, nativeClass(each));
  return exported;
}

export class Modules {
  /** The modules that the current trail has loaded, by file. The addon is under the empty name. */
  readonly loaded = new Map<string, ScriptValue>();
  /** Set once no trail has loaded the package, which means that the checker misjudges some statement of it. */
  skipsWhatThrows = false;
  private readonly trees = new Map<string, Program | undefined>();
  private readonly files: Set<string>;

  constructor(
    private readonly machine: Machine,
    private readonly addon: Addon,
  ) {
    this.files = new Set(addon.scripts);
  }

  /** The file that `require` of the package's name loads, or the binary if there is no JavaScript in between. */
  get entry(): ScriptValue | undefined {
    const main = this.addon.main ?? 'index';
    const file = this.resolve(path.resolve(this.addon.folder, main));
    return file ? this.load(file) : BINARY.test(main) ? this.binary : undefined;
  }

  private get binary(): ScriptValue {
    if (!this.loaded.has('')) this.machine.write(this.loaded, '', nativeExports(this.machine.registrations));
    return this.loaded.get('')!;
  }

  private resolve(stem: string): string | undefined {
    return ['', '.js', '.cjs', `${path.sep}index.js`]
      .map((ending) => stem + ending)
      .find((file) => this.files.has(file));
  }

  /** A script that cannot be read or parsed guards nothing and reaches nothing. */
  treeOf(file: string): Program | undefined {
    if (this.trees.has(file)) return this.trees.get(file);
    let tree: Program | undefined;
    try {
      const text = decoded(SourceFile.read(file).text).replace(/^\ufeff/, '');
      const options = {
        ecmaVersion: 'latest',
        allowReturnOutsideFunction: true,
        allowImportExportEverywhere: true,
        allowAwaitOutsideFunction: true,
      } as const;
      tree = text.length > MOST_SCRIPT_BYTES ? undefined : parse(text, options);
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof SyntaxError || error instanceof RangeError)) throw error;
    }
    this.trees.set(file, tree);
    return tree;
  }

  private require(from: string, request: ScriptValue = UNDEFINED): ScriptValue {
    // A package computes a path to require only to find its binary.
    if (request.kind !== 'known') return this.binary;
    const name = String(request.value).replace(/^node:/, '');
    const isOwn = name.startsWith('.') || path.isAbsolute(name);
    const file = isOwn ? this.resolve(path.resolve(path.dirname(from), name)) : undefined;
    if (file) return this.load(file);
    if (BINARY.test(name)) return this.binary;
    if (LOADERS.test(name)) return thing(Type.function, { act: () => this.binary, isOpen: true });
    if (name !== 'module') return isOwn ? opaque(Type.otherObject) : globalNamed(name);
    const createRequire = thing(Type.function, { act: () => this.requireFor(from) });
    return thing(Type.otherObject, { properties: new Map([['createRequire', createRequire]]), isOpen: true });
  }

  private requireFor(file: string): Thing {
    const load = thing(Type.function, { act: (_, [request]) => this.require(file, request), isOpen: true });
    load.properties.set('main', thing());
    return load;
  }

  load(file: string): ScriptValue {
    const { machine } = this;
    const tree = this.treeOf(file);
    if (!tree) return opaque();
    if (!this.loaded.has(file)) {
      const exports = thing();
      const module = thing(Type.otherObject, { properties: new Map([['exports', exports]]) });
      machine.write(this.loaded, file, module);
      const given = {
        module,
        exports,
        this: exports,
        require: this.requireFor(file),
        __dirname: known(path.dirname(file)),
      };
      const scope: Scope = { variables: new Map<string, ScriptValue>(Object.entries(given)), isFunction: true };
      hoistFunctions(
        machine,
        scope,
        tree.body.map((node) => ('declaration' in node ? node.declaration : node)),
      );
      for (const node of tree.body) {
        const returns = (): boolean => this.executeTopLevel(file, scope, exports, node);
        if (this.skipsWhatThrows ? machine.attempt(returns)?.result : returns()) break;
      }
    }
    return machine.get(this.loaded.get(file)!, 'exports');
  }

  /** Gives true if the module returns here. */
  private executeTopLevel(file: string, scope: Scope, exports: Thing, node: AnyNode): boolean {
    const { machine } = this;
    const nameOf = (name: Identifier | Literal): string =>
      name.type === 'Identifier' ? name.name : String(name.value);
    const source =
      'source' in node && node.source ? this.require(file, known(String((node.source as Literal).value))) : undefined;
    const imported = (name: string): ScriptValue =>
      name === 'default' && !(source!.kind === 'thing' && source!.properties.has(name))
        ? source!
        : machine.get(source!, name);
    if (node.type === 'ImportDeclaration') {
      for (const each of node.specifiers) {
        const name = each.type === 'ImportSpecifier' ? nameOf(each.imported) : 'default';
        scope.variables.set(each.local.name, each.type === 'ImportNamespaceSpecifier' ? source! : imported(name));
      }
    } else if (node.type === 'ExportAllDeclaration') {
      if (node.exported) machine.set(exports, nameOf(node.exported), source!);
      else machine.copyProperties(exports, source!);
    } else if (node.type === 'ExportDefaultDeclaration') {
      const { declaration: value } = node;
      const made =
        value.type === 'FunctionDeclaration'
          ? defineFunction(machine, scope, value)
          : value.type === 'ClassDeclaration'
            ? defineClass(machine, scope, value)
            : evaluate(machine, scope, value);
      machine.set(exports, 'default', made);
    } else if (node.type === 'ExportNamedDeclaration') {
      const { declaration, specifiers } = node;
      if (declaration) execute(machine, scope, declaration);
      const declared =
        declaration?.type === 'VariableDeclaration'
          ? declaration.declarations.map(({ id }) => id)
          : declaration
            ? [declaration.id]
            : [];
      const names = declared.flatMap((id) =>
        id.type === 'ObjectPattern' ? id.properties.map((each) => ('value' in each ? each.value : each)) : id,
      );
      for (const id of names) if (id.type === 'Identifier') machine.set(exports, id.name, lookUp(scope, id.name));
      for (const { local, exported } of specifiers)
        machine.set(exports, nameOf(exported), source ? imported(nameOf(local)) : lookUp(scope, nameOf(local)));
    } else return execute(machine, scope, node as Statement) !== undefined;
    return false;
  }
}

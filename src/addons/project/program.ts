import path from 'node:path';
import { KNOWN_MACROS, macrosFrom } from '../syntax/known-macros.js';
import { Lowering } from '../syntax/lower.js';
import type { Macro } from '../syntax/macros.js';
import type { Parse } from '../syntax/parser.js';
import { type Expanded, macrosOf, preprocess } from '../syntax/preprocess.js';
import { Refusal } from '../syntax/refusal.js';
import { type Token, tokenize } from '../syntax/tokens.js';
import type { Routine } from '../syntax/tree.js';
import { type BuildSetting, definitionsIn, readBuildFile } from './build-settings.js';
import type { Addon } from './discover.js';
import { SourceFile } from './source-file.js';

export type Dialect = 'V8' | 'NAN' | 'Node-API' | 'node-addon-api';

/** One parsed file. */
export interface Unit {
  source: SourceFile;
  expanded: Expanded;
  routines: Routine[];
  dialect: Dialect;
}

export interface Skipped {
  path: string;
  line: number;
  reason: string;
}

const MOST_BYTES_PARSED = 8 << 20;
const BINDING_CODE =
  /\b(?:napi_[a-z]|Napi::|Nan::|NAN_(?:METHOD|[GS]ETTER|MODULE)|NAPI_[A-Z]|v8::|Local<|info\[\w+\](?:->|\.)(?:Is|As|To)[A-Z<])|CallbackInfo\b/;
/** Copies of the binding libraries, whose meaning the checker already knows. */
const LIBRARY_HEADER = /^(nan(_\w+)?|napi(-inl.*)?|node_api(_types)?|js_native_api(_types)?|v8(-[\w-]+|config)?)\.h$/;

function dialectOf(code: string): Dialect {
  if (/\bNan::|\bnamespace Nan\b/.test(code)) return 'NAN';
  if (/\bNapi::|\bnamespace Napi\b|\bconst CallbackInfo ?&/.test(code)) return 'node-addon-api';
  return /\bnapi_(env|value)\b/.test(code) ? 'Node-API' : 'V8';
}

/** An addon's binding code, parsed with its own macros and build settings. */
export class Program {
  readonly units = new Map<string, Unit>();
  readonly settings: BuildSetting[];
  readonly skipped: Skipped[] = [];
  private readonly macros: Map<string, Macro>;
  private readonly lookup = (name: string): Macro | undefined => this.macros.get(name);

  constructor(
    readonly addon: Addon,
    private readonly parse: Parse,
    onFile: (file: string) => void = () => {},
    private readonly edited: SourceFile[] = [],
  ) {
    // A vendored library's build files say nothing about the bindings.
    const gyp = addon.buildFiles.filter((file) => path.basename(file) === 'binding.gyp');
    const main = gyp.length > 0 ? gyp : addon.buildFiles.filter((file) => path.dirname(file) === addon.folder);
    const included = (file: string): boolean =>
      file.endsWith('.gypi') && gyp.some((each) => path.dirname(each) === path.dirname(file));
    this.settings = [...new Set([...main, ...addon.buildFiles.filter(included)])].flatMap(
      (file) => this.attempt(file, readBuildFile) ?? [],
    );
    this.macros = new Map([...KNOWN_MACROS, ...macrosFrom(definitionsIn(this.settings))]);

    const sources = addon.sources.filter((file) => !LIBRARY_HEADER.test(path.basename(file)));
    const bindings = sources.flatMap(
      (file) => this.attempt(file, (source) => (BINDING_CODE.test(source.text) ? [source] : [])) ?? [],
    );
    const tokens = this.readHeaders(bindings, sources);
    for (const source of bindings) {
      onFile(source.path);
      this.load(source, tokens.get(source.path));
    }
  }

  /** The same addon with other contents in some of its files. */
  with(edited: SourceFile[]): Program {
    return new Program(this.addon, this.parse, undefined, edited);
  }

  defines(name: string): boolean {
    return this.macros.has(name);
  }

  /** Parses a file, or parses it again after a rewrite. */
  load(file: SourceFile, tokens?: Token[]): void {
    this.units.delete(file.path);
    this.attempt(file, (source) => {
      if (source.text.length > MOST_BYTES_PARSED) throw new Refusal(`it is larger than ${MOST_BYTES_PARSED >> 20} MB`);
      const expanded = preprocess(tokens ?? tokenize(source.text), this.lookup);
      const { routines, unparsed } = new Lowering(expanded, this.parse);
      const unit = { source, expanded, routines, dialect: dialectOf(expanded.text) };
      this.units.set(source.path, unit);
      for (const [, name] of source.text.matchAll(
        /^#\s*define\s+(N\w+_(?:DISABLE_CPP_EXCEPTIONS|CHECK_ON_AS|ENABLE_MAYBE|UNTHROWABLE_EXCEPTIONS))\b/gm,
      )) {
        this.macros.set(name!, { body: [] });
      }

      const lost = unparsed.find(
        ({ start, end }) =>
          end - start > 200 || /CallbackInfo|napi_callback_info/.test(expanded.text.slice(start, end)),
      );
      if (lost) this.skip(unit, lost.start, 'code outside any function did not parse');
    });
  }

  skip({ source, expanded }: Unit, offset: number, reason: string): void {
    this.skipped.push({ path: source.path, line: source.lineAt(expanded.tokenAt(offset).at), reason });
  }

  private attempt<T>(file: string | SourceFile, read: (source: SourceFile) => T): T | undefined {
    let source = typeof file === 'string' ? undefined : file;
    try {
      return read((source ??= this.edited.find((each) => each.path === file) ?? SourceFile.read(file as string)));
    } catch (error) {
      if (!(error instanceof Refusal) && !(error instanceof RangeError)) throw error;
      const { message, offset } = error instanceof Refusal ? error : new Refusal('it nests too deeply');
      this.skipped.push({ path: source?.path ?? (file as string), line: source?.lineAt(offset) ?? 1, reason: message });
      return undefined;
    }
  }

  /** Shares the macros of every included file among all files, since unity builds rely on the order of includes. */
  private readHeaders(bindings: SourceFile[], sources: string[]): Map<string, Token[]> {
    const byName = new Map<string, string[]>();
    for (const file of sources) byName.set(path.basename(file), [...(byName.get(path.basename(file)) ?? []), file]);
    const tokens = new Map<string, Token[]>();
    const visited = new Set(this.skipped.map((entry) => entry.path));

    const follow = (source: SourceFile): void => {
      for (const [, name] of source.text.matchAll(/^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)/gm)) {
        const candidates = byName.get(path.basename(name!)) ?? [];
        const beside = path.resolve(path.dirname(source.path), name!);
        const file = candidates.includes(beside)
          ? beside
          : candidates.find((each) => each.endsWith(path.sep + path.normalize(name!)));
        if (!file || visited.has(file)) continue;
        visited.add(file);
        this.attempt(file, (header) => {
          if (header.text.length > MOST_BYTES_PARSED) return;
          if (BINDING_CODE.test(header.text) || bindings.includes(source)) follow(header);
          tokens.set(file, tokenize(header.text));
          for (const [word, macro] of macrosOf(tokens.get(file)!, this.lookup)) {
            // An include guard would hide the header from its own parse.
            const isGuard =
              macro &&
              !macro.parameters &&
              macro.body.length <= 1 &&
              new RegExp(`#\\s*if(ndef\\s+|\\s+!\\s*defined\\W+)${word.replace(/\W/g, '')}\\b`).test(
                header.text.slice(0, 4000),
              );
            if (macro && !isGuard) this.macros.set(word, macro);
          }
        });
      }
    };
    bindings.forEach(follow);
    return tokens;
  }
}

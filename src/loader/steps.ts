// The steps that features have added to the loading of a module. pipeline.ts describes each kind.
import type Module from 'node:module';
import { ownCode } from '../host/native.js';

/** A call of one of the loader's functions. A step may change `args` before it passes the call on. */
export interface LoaderCall<Self, Args extends unknown[]> {
  self: Self;
  args: [...Args, ...unknown[]];
}

export interface RequireCall extends LoaderCall<unknown, [request: string, parent?: Module | null]> {
  /** It came through `process.getBuiltinModule`, and so has no parent. */
  isDirect: boolean;
  /** What it resolves to, once a step has asked. */
  file: string | undefined;
}
export type LoadCall = LoaderCall<Module, [file: string]>;
export type CompileCall = LoaderCall<Module, [source: string, filename: string, format?: string]>;

export type Step<Call> = (next: (call: Call) => unknown, call: Call) => unknown;

export interface LoadedModule {
  /** The name that stack frames carry: a path for CommonJS, a URL for an imported module. */
  scriptName: string;
  /** Absent for modules that are not files, such as `data:` URLs. */
  filename: string | undefined;
  /** Unknown for a `.js` file with no package type, until Node has parsed it. */
  format: 'commonjs' | 'module' | undefined;
  /** Present for what `require` loads. */
  module: Module | undefined;
  /** The text as the loader had it, before any step. */
  original: string;
}

export type SourceStep = (source: string, module: LoadedModule) => string;

export interface ImportRequest {
  /** As the importer wrote it. */
  specifier: string;
  format: string | null | undefined;
}

/** Gets the URL that an `import` resolved to. It may throw, or return the URL of an ES module to load instead. */
export type ImportStep = (url: string, parentUrl: string, request: ImportRequest) => string | undefined;

export const sourceSteps: SourceStep[] = [];
export const importSteps: ImportStep[] = [];

export function transformSource(source: string, module: LoadedModule): string {
  if (module.filename?.startsWith(ownCode)) return source;
  return sourceSteps.reduce((text, step) => step(text, module), source);
}

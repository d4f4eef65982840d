import fs from 'node:fs';
import path from 'node:path';
import { StanchionError } from '../../kernel/errors.js';

/** A package, or a folder of sources, that holds native code. Paths are absolute. */
export interface Addon {
  name: string;
  version?: string;
  /** The file that the package's name stands for, as its manifest gives it. */
  main?: string;
  folder: string;
  sources: string[];
  buildFiles: string[];
  scripts: string[];
  binaries: string[];
}

export interface Discovery {
  /** What findings are relative to. */
  root: string;
  addons: Addon[];
  unreadable: { folder: string; code: string }[];
}

const SOURCE = /\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inc|inl|ipp|mm)$/i;
const BUILD_FILE = /\.gypi?$|^CMakeLists\.txt$/;
/** The binding libraries and build tools themselves: they hold headers and samples, and no addon. */
const TOOLKITS = new Set([
  'nan',
  'node-addon-api',
  'node-api-headers',
  'napi-macros',
  'node-gyp',
  'cmake-js',
  'stanchion',
]);
const NOT_SHIPPED = /^(tests?|__tests__|examples?|benchmarks?|fixtures|docs?)$/;

/** The target of `exports` for a `require` of the package's bare name in Node. */
function mainExport(exported: unknown): string | undefined {
  if (typeof exported !== 'object' || exported === null) return typeof exported === 'string' ? exported : undefined;
  const targets = Object.entries(exported).filter(([key]) =>
    /^(\.|\d+|node|node-addons|require|import|default)$/.test(key),
  );
  return targets.map(([, target]) => mainExport(target)).find((file) => file !== undefined);
}

function readManifest(folder: string): Partial<Pick<Addon, 'name' | 'version' | 'main'>> {
  try {
    const file = path.join(folder, 'package.json');
    const { name, version, main, exports } = fs.statSync(file).isFile() && JSON.parse(fs.readFileSync(file, 'utf8'));
    return {
      name: typeof name === 'string' ? name : undefined,
      version: typeof version === 'string' ? version : undefined,
      main: mainExport(exports) ?? mainExport(main),
    };
  } catch {
    return {};
  }
}

class Search {
  readonly addons: Addon[] = [];
  readonly unreadable: Discovery['unreadable'] = [];
  private readonly seen = new Set<string>();

  private entries(folder: string): fs.Dirent[] {
    try {
      return fs.readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (error) {
      const { code = 'unknown' } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT' && code !== 'ENOTDIR') this.unreadable.push({ folder, code });
      return [];
    }
  }

  /** Lists a package's own files. Links inside it are not followed, so nothing outside it is read or rewritten. */
  package(folder: string): Addon {
    const { name = path.basename(folder), version, main } = readManifest(folder);
    const addon: Addon = { name, version, main, folder, sources: [], buildFiles: [], scripts: [], binaries: [] };
    const visit = (directory: string, shipped: boolean): void => {
      for (const entry of this.entries(directory)) {
        const file = path.join(directory, entry.name);
        if (entry.isDirectory()) {
          const isOurs = entry.name !== 'node_modules' && !entry.name.startsWith('.');
          if (isOurs) visit(file, shipped && !NOT_SHIPPED.test(entry.name));
        } else if (!entry.isFile()) continue;
        else if (SOURCE.test(entry.name)) addon.sources.push(file);
        else if (BUILD_FILE.test(entry.name) && entry.name !== 'config.gypi') addon.buildFiles.push(file);
        else if (entry.name.endsWith('.node')) addon.binaries.push(file);
        else if (shipped && /(?<!\.test|\.spec|\.min)\.[cm]?js$/.test(entry.name)) addon.scripts.push(file);
      }
    };
    visit(folder, true);
    return addon;
  }

  keepIfNative(addon: Addon): void {
    if (addon.sources.length + addon.binaries.length > 0 || hasBindingGyp(addon)) this.addons.push(addon);
  }

  store(folder: string): void {
    for (const { name } of this.entries(folder)) this.modules(path.join(folder, name, 'node_modules'));
  }

  /** Covers the layouts of npm, Yarn and pnpm, and visits a linked package once. */
  modules(folder: string): void {
    for (const entry of this.entries(folder)) {
      const inner = path.join(folder, entry.name);
      if (entry.name === '.pnpm' || entry.name === '.store' || entry.name === '.bun') this.store(inner);
      else if (entry.name.startsWith('@')) this.modules(inner);
      else if (!entry.name.startsWith('.') && !TOOLKITS.has(entry.name) && fs.existsSync(inner)) {
        const real = fs.realpathSync(inner);
        if (this.seen.has(real)) continue;
        this.seen.add(real);
        this.keepIfNative(this.package(inner));
        this.modules(path.join(inner, 'node_modules'));
      }
    }
  }
}

export const hasBindingGyp = (addon: Addon): boolean =>
  addon.buildFiles.some((file) => path.basename(file) === 'binding.gyp');

/** A folder with a build file of its own is one addon. Any other is a project: its own sources and its node_modules. */
export function discover(target: string): Discovery {
  const root = path.resolve(target);
  if (!fs.existsSync(root) || !fs.statSync(root).isDirectory()) {
    throw new StanchionError(
      'ERR_STANCHION_ADDONS_FOLDER',
      `${JSON.stringify(target)} is not a folder. Name an addon's folder, or a project that has a node_modules.`,
    );
  }
  const search = new Search();
  if (path.basename(root) === 'node_modules') search.modules(root);
  else {
    search.keepIfNative(search.package(root));
    const isAddon = ['binding.gyp', 'CMakeLists.txt'].some((name) => fs.existsSync(path.join(root, name)));
    if (!isAddon) {
      search.modules(path.join(root, 'node_modules'));
      // Yarn's Plug'n'Play has no node_modules, and unpacks each addon here.
      search.store(path.join(root, '.yarn/unplugged'));
    }
  }
  return { root, addons: search.addons, unreadable: search.unreadable };
}

// Tells `error.code === 'ERR_STANCHION_TIMEOUT'` from `console.log(error.code)`, by the source around the read.
import { onModuleSource } from '../loader/pipeline.js';
import { isInstalled } from '../identity/packages.js';

export type Field = 'code' | 'name';

/** A field of one class of error, with the value that tells that class from others. */
export interface Telling {
  field: Field;
  value: string;
}

const CODE_PREFIX = 'ERR_STANCHION_';

/** A place in a script, as V8 compiled it. */
export interface Read {
  script: string;
  offset: number;
  /** From 1. */
  column: number;
}

const WINDOW = 200;
/** The field's own name at the start of the text, with whatever belongs to the access. */
const ACCESS = /^(?:\?\.)?(?:(?:code|name)\b|\[\s*['"`](?:code|name)['"`]\s*\])/;
const OBJECT_AT_END = /[\w$.?]*$/;
const LITERAL_AFTER = /^[\s)]*[!=]==?\s*['"`]([^'"`$]*)['"`]/;
const LITERAL_BEFORE = /['"`]([^'"`$]*)['"`]\s*[!=]==?[\s(]*$/;
const COMPARED_AFTER = /^[\s)]*(?:[!=]==?|in\b)/;
const COMPARED_BEFORE = /[!=]==?[\s(]*$/;
/** In a template, a sum or an object literal, or an argument of a logger. */
const PRINTED_BEFORE = /(?:\$\{|\+|[{,]\s*[\w$]+\s*:|\b(?:log|error|warn|info|debug|trace|fatal|write)\([^();]*)\s*$/;
/** Text before a literal that can only be compared on the spot, and so is no constant for other files to use. */
const TESTED_ON_THE_SPOT = /(?:[!=]==?|\bcase)\s*$/;
const FIELD_COMPARED = /\.(?:code|name)\s*[!=]==?\s*$/;

interface Mentions {
  any: boolean;
  /** One that is not compared straight with a field, so a variable, a list or a `switch` may carry the test. */
  indirect: boolean;
  constant: boolean;
}

interface Script {
  source: string;
  /** By the value that is mentioned. */
  mentions: Record<string, Mentions | undefined>;
}

/** The program's own modules, and any package's that names the code. V8 holds the same strings. */
const scripts = new Map<string, Script>();

/** Call it after every step that changes source, so that offsets match. */
export function keepProgramSources(): void {
  onModuleSource((source, { scriptName }) => {
    if (!isInstalled(scriptName) || source.includes(CODE_PREFIX)) {
      scripts.set(scriptName, { source, mentions: Object.create(null) });
    }
    return source;
  });
}

function findMentions(source: string, { field, value }: Telling): Mentions {
  const mentions = { any: false, indirect: false, constant: false };
  for (let at = source.indexOf(value); at !== -1; at = source.indexOf(value, at + 1)) {
    const isQuoted = /['"`]/.test(source[at - 1] ?? '');
    if (field === 'name' && !isQuoted && !source.startsWith('.name', at + value.length)) continue;
    const before = source.slice(Math.max(at - WINDOW, 0), isQuoted ? at - 1 : at);
    mentions.any = true;
    mentions.indirect ||= !isQuoted || !FIELD_COMPARED.test(before);
    mentions.constant ||= !TESTED_ON_THE_SPOT.test(before);
  }
  return mentions;
}

const mentionsIn = (script: Script, telling: Telling): Mentions =>
  (script.mentions[telling.value] ??= findMentions(script.source, telling));

function anyScriptHas(mention: keyof Mentions, telling: Telling): boolean {
  for (const script of scripts.values()) if (mentionsIn(script, telling)[mention]) return true;
  return false;
}

/** The program's code that did not load as a module, such as Next.js middleware, which runs in `vm`. */
const isUnseen = (script: string): boolean =>
  script !== '' && !/^(node|wasm):/.test(script) && !scripts.has(script) && !isInstalled(script);

/** Whether any code could be testing for this value. `running` lists the scripts on the stack. */
export const mayTest = (telling: Telling, running: string[]): boolean =>
  anyScriptHas('any', telling) || running.some(isUnseen);

/** Whether this read of an error's field serves to tell that error from others. */
export function isTest(telling: Telling, { script: name, offset, column }: Read): boolean {
  const script = scripts.get(name);
  if (!script) return isUnseen(name);
  // Packages have timeouts of their own with the same name.
  if (telling.field === 'name' && isInstalled(name)) return false;
  const { source } = script;
  const { any, indirect } = mentionsIn(script, telling);
  // A loader that ran later has moved the code, so only the file is known.
  if (source.lastIndexOf('\n', offset - 1) !== offset - column) return any || anyScriptHas('constant', telling);

  const access = ACCESS.exec(source.slice(offset, offset + WINDOW))?.[0];
  if (access !== undefined) {
    const before = source.slice(Math.max(offset - WINDOW, 0), offset).replace(OBJECT_AT_END, '');
    const after = source.slice(offset + access.length, offset + WINDOW);
    const literal = (LITERAL_AFTER.exec(after) ?? LITERAL_BEFORE.exec(before))?.[1];
    if (literal !== undefined) return literal === telling.value;
    const isCompared = COMPARED_AFTER.test(after) || COMPARED_BEFORE.test(before);
    const isDestructured = /[{,\s]/.test(source[offset - 1]!);
    if (!isCompared && !isDestructured && PRINTED_BEFORE.test(before)) return false;
  }
  return indirect || anyScriptHas('constant', telling);
}

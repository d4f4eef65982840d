// V8 never interrupts JSON.parse. This finds the text's structure, and hands V8 runs of members that are short.
import { defineProperty, parseJson } from '../../../kernel/primordials.js';

const enum Char {
  Quote = 0x22,
  Comma = 0x2c,
  OpenList = 0x5b,
  Backslash = 0x5c,
  CloseList = 0x5d,
  OpenObject = 0x7b,
  CloseObject = 0x7d,
}

type Container = unknown[] | Record<string, unknown>;

/** A list or object that has opened and not yet closed. */
interface Level {
  isList: boolean;
  /** Where its bracket is. */
  opensAt: number;
  /** Where the members that are not yet parsed begin. */
  pendingAt: number;
  /** Its last comma at or after `pendingAt`, or -1. */
  commaAt: number;
  /** Made once the level has grown too long to be part of its parent's run. */
  value: Container | undefined;
  /** What must come before the next member: nothing, or a comma, or else a comma has just been taken. */
  state: 'opened' | 'afterMember' | 'afterComma';
}

/** A regexp that matched would change the program's `RegExp.$1`. */
function isBlank(text: string): boolean {
  for (let at = 0; at < text.length; at++) if (!' \t\n\r'.includes(text[at]!)) return false;
  return true;
}

function put(object: Container, key: string, value: unknown): void {
  // Assignment would call a setter, such as that of __proto__.
  defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

function endOfString(text: string, opensAt: number): number {
  for (let at = opensAt + 1; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === Char.Backslash) at++;
    else if (char === Char.Quote) return at;
  }
  return text.length;
}

/**
 * Gives what `JSON.parse(text)` does, and calls `between` after about every `pieceLength` characters.
 * For text that is not JSON it throws a SyntaxError, whose message differs.
 */
export function parseInPieces(text: string, pieceLength: number, between: () => void): unknown {
  const levels: Level[] = [];
  /** Levels below this index have their value. */
  let built = 0;
  let root: Container | undefined;

  const malformed = (at: number): never => {
    throw new SyntaxError(`Unexpected token in JSON near position ${at}`);
  };

  /** Parses a level's members up to `end`, which is a comma of that level or its closing bracket. */
  function takeMembers(level: Level, end: number): void {
    const members = text.slice(level.pendingAt, end);
    const endsAtComma = text.charCodeAt(end) === Char.Comma;
    let run = members;
    if (level.state === 'afterMember') {
      const comma = members.indexOf(',');
      if (!isBlank(comma < 0 ? members : members.slice(0, comma))) malformed(level.pendingAt);
      run = comma < 0 ? '' : members.slice(comma + 1);
      if (comma >= 0 && isBlank(run)) malformed(end);
    } else if (isBlank(run) && (endsAtComma || level.state === 'afterComma')) {
      malformed(end);
    }
    if (level.isList) {
      for (const item of parseJson(`[${run}]`)) (level.value as unknown[]).push(item);
    } else {
      const piece = parseJson(`{${run}}`);
      for (const key of Object.keys(piece)) put(level.value!, key, piece[key]);
    }
    level.pendingAt = end + 1;
    level.commaAt = -1;
    level.state = 'afterComma';
  }

  /** Gives a level its value, in the place in its parent that the text before its bracket names. */
  function build(level: Level, parent: Level | undefined): void {
    level.value = level.isList ? [] : {};
    const lead = text.slice(parent?.pendingAt ?? 0, level.opensAt);
    if (parent?.state === 'afterMember') malformed(level.opensAt);
    if (parent && !parent.isList) {
      // The empty list after the key can only be its value, and with no comma there is only one key.
      const [key = malformed(level.opensAt)] = Object.keys(parseJson(`{${lead}[]}`));
      return put(parent.value!, key, level.value);
    }
    if (!isBlank(lead)) malformed(level.opensAt);
    if (parent) (parent.value as unknown[]).push(level.value);
    else root = level.value;
  }

  function flush(): void {
    for (let depth = Math.max(built - 1, 0); depth < levels.length; depth++) {
      const level = levels[depth]!;
      if (depth >= built) build(level, levels[depth - 1]);
      if (level.commaAt >= 0) takeMembers(level, level.commaAt);
    }
    built = levels.length;
  }

  /** Gives true at the end of the outermost value. */
  function close(at: number, isList: boolean): boolean {
    if (levels.length === 1 && built === 0) flush();
    const level = levels.pop();
    if (level?.isList !== isList) return malformed(at);
    if (levels.length >= built) return false;
    takeMembers(level, at);
    built = levels.length;
    const parent = levels.at(-1);
    if (parent) Object.assign(parent, { pendingAt: at + 1, state: 'afterMember' });
    return !parent;
  }

  for (let at = 0, flushAt = pieceLength; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === Char.Quote) {
      at = endOfString(text, at);
    } else if (char === Char.Comma) {
      (levels[levels.length - 1] ?? malformed(at)).commaAt = at;
    } else if (char === Char.OpenList || char === Char.OpenObject) {
      const isList = char === Char.OpenList;
      levels.push({ isList, opensAt: at, pendingAt: at + 1, commaAt: -1, value: undefined, state: 'opened' });
    } else if ((char === Char.CloseList || char === Char.CloseObject) && close(at, char === Char.CloseList)) {
      return isBlank(text.slice(at + 1)) ? root : malformed(at + 1);
    }
    if (at >= flushAt) {
      flush();
      between();
      flushAt = at + pieceLength;
    }
  }
  // One string or number takes time in proportion to its length, and little of it.
  return levels.length === 0 ? parseJson(text) : malformed(text.length);
}

import path from 'node:path';
import { Language, Parser, type Point, type Tree, type TreeCursor } from 'web-tree-sitter';
import { Refusal } from './refusal.js';
import { endOfWord } from './tokens.js';
import type { Span } from './tree.js';

/** A named node of the grammar's tree, copied out of WebAssembly memory. */
export interface Syntax {
  type: string;
  field: string | null;
  start: number;
  end: number;
  children: Syntax[];
}

const MOST_NESTED_NODES = 1000;
/** Nodes whose parts the checker has no use for. Not visiting them is a large part of its speed. */
const OPAQUE =
  /^(\w*identifier|\w+_literal|\w+_type|type_descriptor|template_(argument|parameter)_list|concatenated_string|(enum|sized_type|placeholder_type|storage_class|lambda_capture)_specifier|type_qualifier|(using|alias)_declaration|type_definition|sizeof_expression|template_(function|method)|dependent_name|destructor_name|operator_name|base_class_clause|trailing_return_type|null|true|false|this)$/;

/** Nodes whose children are told apart by their order, and not by their fields. */
const POSITIONAL =
  /^((call|field|binary|subscript|assignment|unary|pointer|update|cast|conditional|parenthesized)_expression|(compound|expression|return)_statement|\w+_list|translation_unit|else_clause|ERROR)$/;
const ENDS_WITH_CHILD =
  /^((call|field|binary|subscript|assignment|unary|pointer|cast)_expression|(if|for)_statement|init_declarator)$/;

const kindOf = (type: string) => ({
  type,
  opaque: OPAQUE.test(type),
  positional: POSITIONAL.test(type),
  endsWithChild: ENDS_WITH_CHILD.test(type),
  isWord: /^((field_|type_)?identifier|primitive_type)$/.test(type),
});
type Kind = ReturnType<typeof kindOf>;
const ERROR_TYPE = 0xffff;

interface Source {
  text: string;
  kinds: (Kind | undefined)[];
  fields: (string | null)[];
}

/** Parses the given stretches of a text as if the rest were not there. */
export type Parse = (text: string, stretches: Span[]) => Syntax;

let loading: Promise<Parse> | undefined;

export function loadParser(): Promise<Parse> {
  return (loading ??= (async () => {
    await Parser.init();
    const language = await Language.load(path.join(__dirname, '../tree-sitter-cpp.wasm'));
    const parser = new Parser().setLanguage(language);
    const kinds = Array.from({ length: language.nodeTypeCount }, (_, id) =>
      language.nodeTypeIsNamed(id) ? kindOf(language.nodeTypeForId(id)!) : undefined,
    );
    kinds[ERROR_TYPE] = kindOf('ERROR');
    return (text, stretches) => {
      const tree = parseInTime(parser, text, stretches);
      const cursor = tree.walk();
      try {
        return copy(cursor, kinds[cursor.nodeTypeId]!, null, { text, kinds, fields: language.fields }, 0);
      } finally {
        cursor.delete();
        tree.delete();
      }
    };
  })());
}

/** Error recovery is quadratic on some garbage. The limit is on CPU time, so a busy machine gives the same result. */
function parseInTime(parser: Parser, text: string, stretches: Span[]): Tree {
  const allowedMicroseconds = 2e6 + 5 * text.length;
  // CPU time is slow to read, so the count starts only once a parse has taken a while.
  const earliest = performance.now() + 200;
  let began: NodeJS.CpuUsage | undefined;
  let calls = 0;
  const progressCallback = (): boolean =>
    ++calls % 32 === 0 &&
    performance.now() > earliest &&
    process.cpuUsage((began ??= process.cpuUsage())).user > allowedMicroseconds;
  const pointAt = (column: number): Point => ({ row: 0, column });
  const includedRanges = stretches.map(({ start, end }) => {
    return { startIndex: start, endIndex: end, startPosition: pointAt(start), endPosition: pointAt(end) };
  });
  // Given a string, the library copies from each place that it reads up to the end of the text.
  const tree = parser.parse((at) => text.slice(at, at + 2048), null, { progressCallback, includedRanges });
  if (tree) return tree;
  parser.reset();
  throw new Refusal('it takes too long to parse as C or C++');
}

/** Each question to the cursor is a call into WebAssembly, so this asks only what the text and the children cannot answer. */
function copy(cursor: TreeCursor, kind: Kind, field: string | null, source: Source, depth: number): Syntax {
  if (depth > MOST_NESTED_NODES) throw new Refusal(`its syntax nests more than ${MOST_NESTED_NODES} deep`);
  const start = cursor.startIndex;
  const children: Syntax[] = [];
  if (!kind.opaque && cursor.gotoFirstChild()) {
    do {
      const inner = source.kinds[cursor.nodeTypeId];
      if (!inner) continue;
      const name = kind.positional ? null : (source.fields[cursor.currentFieldId] ?? null);
      children.push(copy(cursor, inner, name, source, depth + 1));
    } while (cursor.gotoNextSibling());
    cursor.gotoParent();
  }
  const last = kind.endsWithChild ? children[children.length - 1] : undefined;
  const end = kind.isWord ? endOfWord(source.text, start) : (last?.end ?? cursor.endIndex);
  return { type: kind.type, field, start, end, children };
}

export const child = (node: Syntax | undefined, field: string): Syntax | undefined =>
  node?.children.find((each) => each.field === field);

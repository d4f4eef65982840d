import path from 'node:path';
import { Language, Parser, type Tree } from 'web-tree-sitter';
import { Refusal } from './refusal.js';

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

export type Parse = (text: string) => Syntax;

let loading: Promise<Parse> | undefined;

export function loadParser(): Promise<Parse> {
  return (loading ??= (async () => {
    await Parser.init();
    const language = await Language.load(path.join(__dirname, '../tree-sitter-cpp.wasm'));
    const parser = new Parser().setLanguage(language);
    const kinds = Array.from({ length: language.nodeTypeCount }, (_, id) => {
      const type = language.nodeTypeForId(id) ?? '';
      return language.nodeTypeIsNamed(id) ? { type, opaque: OPAQUE.test(type) } : undefined;
    });
    kinds[0xffff] = { type: 'ERROR', opaque: false };
    return (text) => {
      const tree = parseInTime(parser, text);
      try {
        return copy(tree, kinds, language.fields);
      } finally {
        tree.delete();
      }
    };
  })());
}

/** Error recovery is quadratic on some garbage. The limit is on CPU time, so a busy machine gives the same result. */
function parseInTime(parser: Parser, text: string): Tree {
  const began = process.cpuUsage();
  const allowedMicroseconds = 2e6 + 5 * text.length;
  let calls = 0;
  const progressCallback = (): boolean => ++calls % 16 === 0 && process.cpuUsage(began).user > allowedMicroseconds;
  const tree = parser.parse(text, null, { progressCallback });
  if (tree) return tree;
  parser.reset();
  throw new Refusal('it takes too long to parse as C or C++');
}

function copy(tree: Tree, kinds: ({ type: string; opaque: boolean } | undefined)[], fields: (string | null)[]): Syntax {
  const cursor = tree.walk();
  const holder: Syntax = { type: '', field: null, start: 0, end: 0, children: [] };
  const open = [holder];
  try {
    for (;;) {
      const kind = kinds[cursor.nodeTypeId];
      if (kind) {
        const field = fields[cursor.currentFieldId] ?? null;
        const node = { type: kind.type, field, start: cursor.startIndex, end: cursor.endIndex, children: [] };
        open.at(-1)!.children.push(node);
        if (!kind.opaque && cursor.gotoFirstChild()) {
          if (open.push(node) <= MOST_NESTED_NODES) continue;
          throw new Refusal(`its syntax nests more than ${MOST_NESTED_NODES} deep`);
        }
      }
      while (!cursor.gotoNextSibling()) {
        if (!cursor.gotoParent()) return holder.children[0]!;
        open.pop();
      }
    }
  } finally {
    cursor.delete();
  }
}

export const child = (node: Syntax | undefined, field: string): Syntax | undefined =>
  node?.children.find((each) => each.field === field);

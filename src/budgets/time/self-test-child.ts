// Run by self-test.ts under the preload. It runs the probes from a given index, and prints how each ended.
import { TimeoutError } from '../../kernel/errors.js';
import { withoutTimeout } from './budget.js';

const SPINNING_WASM = '0061736d0100000001040160000003020100070801047370696e00000a0901070003400c000b0b';

/** As text, since Stanchion's own code is never stopped. Each gives the work to time. */
export const PROBES: Record<string, string> = {
  loops: `return () => { for (;;); }`,
  regexps: `return () => /^(x+)+$/.test('x'.repeat(50) + '?')`,
  recursion: `const paths = (n) => n && paths(n - 1) + paths(n - 1); return () => paths(64)`,
  'mutual recursion': `const odd = (n) => n && even(n - 1) + even(n - 1), even = (n) => odd(n); return () => odd(64)`,
  'await loops': `return async () => { for (;;) await null; }`,
  'promise chains': `return () => new Promise((_, fail) => (function link() { Promise.resolve().then(link).catch(fail); })())`,
  WebAssembly: `return new WebAssembly.Instance(new WebAssembly.Module(Buffer.from('${SPINNING_WASM}', 'hex'))).exports.spin`,
  'Atomics.wait': `return () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`,
  'JSON.parse': `const text = '[' + '{},'.repeat(5e6) + '{}]'; return () => JSON.parse(text)`,
  'JSON.stringify': `let tree = [1.5]; for (let n = 0; n < 25; n++) tree = [tree, tree]; return () => JSON.stringify(tree)`,
};

async function probe(): Promise<void> {
  for (const [name, source] of Object.entries(PROBES).slice(Number(process.argv[2]))) {
    const work = withoutTimeout(() => new Function(source)()) as () => unknown;
    const stopped = await new Promise((resolve) => {
      setImmediate(async () => {
        try {
          await work();
          resolve(false);
        } catch (error) {
          resolve(error instanceof TimeoutError);
        }
      });
    });
    process.stdout.write(`${stopped ? 'stopped' : 'finished'} ${name}\n`);
  }
}

if (require.main === module) void probe();

// Builds a copy of the package whose addon and tasks crate are instrumented, and a Node that can load them.
import fs from 'node:fs';
import path from 'node:path';
import { workspace } from './crates.mjs';
import { buildInterrupt, headersOf } from './interrupt.mjs';
import { root, run } from './tools.mjs';

/**
 * @typedef {object} Sanitizer
 * @property {string[]} compiler flags for GCC
 * @property {string[]} rustc
 * @property {string[]} cargo
 * @property {Record<string, string>} runtimes the options of each of GCC's runtime libraries, by its name
 * @property {string} [glue] C functions that come before those of the runtime
 */

export const SANITIZED_LINE = '24';

/** @type {Record<string, Sanitizer>} */
export const SANITIZERS = {
  address: {
    compiler: ['-fsanitize=address,undefined,float-cast-overflow', '-fno-sanitize-recover=all'],
    // Rust has no UBSan. Its debug assertions check overflow, alignment, null and the preconditions of unsafe calls.
    rustc: ['-Zsanitizer=address', '-Cdebug-assertions', '-Coverflow-checks', '-Zub-checks'],
    cargo: [],
    runtimes: {
      // Node frees little at exit. The addon measures the stack by the addresses of its locals, so they must stay on it.
      asan: 'detect_leaks=0:detect_stack_use_after_return=0:verify_asan_link_order=0:allocator_may_return_null=1',
      ubsan: 'print_stacktrace=1',
    },
  },
  thread: {
    compiler: ['-fsanitize=thread', '-Wno-tsan'],
    rustc: ['-Zsanitizer=thread'],
    // The locks of the standard library must be instrumented too, or what they guard looks like a race.
    cargo: ['-Zbuild-std=std,panic_abort'],
    // Node's own atomics are invisible to TSan, so the memory that Node hands to the C library cannot be judged.
    runtimes: { tsan: 'ignore_interceptors_accesses=1:report_thread_leaks=0:die_after_fork=0:exitcode=0' },
    glue: `
      #include <signal.h>
      #include <string.h>

      // TSan holds a signal back and gives its handler a copy of the registers. The rescue has to change the real ones.
      typedef int Install(int, const struct sigaction*, struct sigaction*);
      Install __sigaction, __interceptor_sigaction;
      int sigaction(int signal, const struct sigaction* action, struct sigaction* old) {
        return (signal == SIGURG || signal == SIGSTKFLT ? __sigaction : __interceptor_sigaction)(signal, action, old);
      }

      // rustc's instrumentation calls these, and GCC 12's runtime lacks them.
      void __tsan_read_range(const void*, size_t), __tsan_write_range(void*, size_t);
      void* __tsan_memmove(void* to, const void* from, size_t size) {
        __tsan_read_range(from, size);
        __tsan_write_range(to, size);
        return memmove(to, from, size);
      }
      void* __tsan_memcpy(void* to, const void* from, size_t size) { return __tsan_memmove(to, from, size); }
      void* __tsan_memset(void* to, int byte, size_t size) {
        __tsan_write_range(to, size);
        return memset(to, byte, size);
      }`,
  },
};

/** @param {Sanitizer} sanitizer @param {string} destination */
function buildTasks({ rustc, cargo }, destination) {
  if (cargo.length > 0) run('rustup', ['--quiet', 'component', 'add', 'rust-src']);
  // With a target named, the flags do not reach build scripts.
  const target = run('rustc', ['--print', 'host-tuple'], { stdio: ['ignore', 'pipe', 2] }).trim();
  const output = path.join(root, '.cache/cargo-sanitized');
  const flags = [...rustc, '-Cdebuginfo=1', '-Cstrip=none', '-Cforce-frame-pointers'];
  const env = { ...process.env, RUSTC_BOOTSTRAP: '1', RUSTFLAGS: flags.join(' '), CARGO_TARGET_DIR: output };
  const args = ['build', '--quiet', '--locked', '--profile', 'tasks', '--target', target, ...cargo];
  run('cargo', args, { cwd: path.join(workspace, 'tasks'), env });
  fs.copyFileSync(path.join(output, target, 'tasks/libtasks.so'), path.join(destination, 'tasks.node'));
}

/** @param {Sanitizer} sanitizer @param {string} node @param {string} destination */
export function sanitizedBinaries(sanitizer, node, destination) {
  buildInterrupt(destination, node, ['g++', '-g', '-fno-omit-frame-pointer', ...sanitizer.compiler]);
  buildTasks(sanitizer, destination);
}

/**
 * Copies the built package into `folder`, with instrumented binaries.
 * @param {Sanitizer} sanitizer @param {string} node @param {string} folder
 */
export function sanitizedPackage(sanitizer, node, folder) {
  for (const part of ['package.json', 'dist', 'include', 'prebuilds'])
    fs.cpSync(path.join(root, part), path.join(folder, part), { recursive: true });
  fs.symlinkSync(path.join(root, 'node_modules'), path.join(folder, 'node_modules'));
  sanitizedBinaries(sanitizer, node, path.join(folder, 'prebuilds', `linux-${process.arch}`));
}

/**
 * Makes a copy of a stock Node that loads the runtimes first, and gives its path. LD_PRELOAD and ASAN_OPTIONS would not
 * reach a child that has an environment of its own, as the crypto helper does.
 * @param {Sanitizer} sanitizer @param {string} node @param {string} folder
 * @param {string} reports the folder in which each process that finds a fault writes a file
 */
export function sanitizedNode({ runtimes, glue = '' }, node, folder, reports) {
  const [copy, settings] = [path.join(folder, 'bin/node'), path.join(folder, 'settings.so')];
  fs.cpSync(node, copy);
  fs.symlinkSync(path.dirname(headersOf(node)), path.join(folder, 'include'));
  const options = Object.entries(runtimes).map(([name, text]) => {
    const all = JSON.stringify(`${text}:log_path=${path.join(reports, name)}`);
    return `const char* __${name}_default_options(void) { return ${all}; }`;
  });
  const input = [...options, glue].join('\n');
  run('gcc', ['-shared', '-fPIC', '-O2', '-x', 'c', '-', '-o', settings], { input, stdio: ['pipe', 2, 2] });
  const libraries = Object.keys(runtimes).map((name) =>
    run('gcc', [`-print-file-name=lib${name}.so`], { stdio: ['ignore', 'pipe', 2] }).trim(),
  );
  // Each call puts its library before all the others.
  for (const library of [settings, ...libraries].reverse()) run('patchelf', ['--add-needed', library, copy]);
  return copy;
}

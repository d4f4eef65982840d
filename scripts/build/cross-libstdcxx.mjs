// Node on Linux is built with GCC's libstdc++, and V8's interface passes its types. zig's own libc++ lays them out
// differently, so the addon is compiled against GCC's headers, and uses the library that Node has already loaded.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fail, root, run } from './tools.mjs';

/** GCC's headers are configured for this machine's glibc. These stand in front of them, for an older one or musl. */
const OVERRIDES = {
  'bits/c++config.h': `#include_next <bits/c++config.h>
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK
#undef _GLIBCXX_USE_PTHREAD_RWLOCK_CLOCKLOCK`,

  'bits/os_defines.h': `#include <features.h>
#define __NO_CTYPE 1
#define _GLIBCXX_GTHREAD_USE_WEAK 0
#define _GLIBCXX_NO_OBSOLETE_ISINF_ISNAN_DYNAMIC 1
#undef _GLIBCXX_HAVE_GETS
#ifndef __GLIBC__
// Only so that <fstream>, which V8's headers include, parses. The addon uses no locale.
typedef struct __locale_struct* __locale_t;
enum { _ISupper, _ISlower, _ISalpha, _ISdigit, _ISxdigit, _ISspace, _ISprint, _IScntrl, _ISpunct, _ISblank };
#endif`,

  'sys/single_threaded.h': 'constexpr char __libc_single_threaded = 0;',

  // Newer headers call this function, which older libraries lack.
  'bits/functexcept.h': `#define __throw_bad_array_new_length __unused_throw_bad_array_new_length
#include_next <bits/functexcept.h>
#undef __throw_bad_array_new_length
namespace std {
[[noreturn]] inline void __throw_bad_array_new_length() { __throw_bad_alloc(); }
}`,
};

/** The folder is named for its contents, so that a change to them is a change to the build's cache key. */
function writeOverrides() {
  const text = JSON.stringify(OVERRIDES);
  const folder = path.join(root, '.cache/libstdcxx', createHash('sha256').update(text).digest('hex').slice(0, 12));
  for (const [name, body] of Object.entries(OVERRIDES)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), `#pragma once\n#pragma GCC system_header\n${body}\n`);
  }
  return folder;
}

/**
 * Compiler flags for GCC's C++ library, from where Debian and Ubuntu put it.
 * @param {string} cpu such as aarch64 @param {boolean} glibc
 */
export function libstdcxxFlags(cpu, glibc) {
  const triple = `${cpu}-linux-gnu`;
  const version = run('g++', ['-dumpversion'], { stdio: ['ignore', 'pipe', 2] }).trim();
  const [native, cross] = [`/usr/include/c++/${version}`, `/usr/${triple}/include/c++/${version}`];
  const layouts = [
    { common: native, config: `/usr/include/${triple}/c++/${version}`, library: `/usr/lib/${triple}` },
    { common: cross, config: `${cross}/${triple}`, library: `/usr/${triple}/lib` },
  ];
  const { common, config, library } =
    layouts.find((layout) => fs.existsSync(layout.config)) ??
    fail(
      `no libstdc++ headers for ${cpu}. Run \`apt install libstdc++-${version}-dev-${cpu === 'aarch64' ? 'arm64' : 'amd64'}-cross\`.`,
    );
  // Not -isystem: they must come before zig's C headers.
  const includes = [writeOverrides(), common, config].flatMap((folder) => ['-I', folder]);
  // Linking records each symbol's version, for `checkSymbolVersions`. musl has no versions, and finds them in the process.
  return glibc ? [...includes, `${library}/libstdc++.so.6`] : includes;
}

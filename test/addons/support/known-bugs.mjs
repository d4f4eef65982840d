// Published bugs. The lines are model-labelled, from the advisories and the packages' sources.
// [folder under packages/node_modules, file, line, rule, severity, where it was reported, folder of the fixed version]
export const KNOWN_BUGS = [
  ['sqlite3-5.0.2', 'src/statement.cc', 208, 'unchecked-conversion', 'error', 'CVE-2022-21227', 'sqlite3-5.0.3'],
  ['sqlite3-5.1.4', 'src/statement.cc', 211, 'pending-exception', 'warning', 'CVE-2022-43441', 'sqlite3-5.1.5'],
  ['bignum', 'bignum.cc', 698, 'unchecked-conversion', 'error', 'CVE-2022-25324'],
  ['libpq', 'src/connection.cc', 356, 'unchecked-cast', 'error', 'CVE-2022-25852', 'libpq-1.8.10'],
  ['fast-string-search', 'src/fast-string-search.c', 201, 'ignored-status', 'error', 'CVE-2022-22138'],
  ['posix', 'src/posix.cc', 402, 'unchecked-conversion', 'error', 'CVE-2022-21211'],
  ['images', 'src/Image.cc', 281, 'assert-on-status', 'error', 'CVE-2024-21523'],
  ['node-stringbuilder', 'src/node-stringbuilder.c', 1311, 'numeric-range', 'error', 'CVE-2024-21524'],
  ['bigint-buffer', 'src/bigint-buffer.c', 49, 'assert-on-status', 'error', 'CVE-2025-3194'],
  ['node-snap7', 'src/node_snap7_client.cpp', 1807, 'buffer-escapes-to-worker', 'warning', 'an unconfirmed report'],
];

export const WELL_KEPT = ['argon2', 'bcrypt', 'better-sqlite3', 'bufferutil', 're2', 'sharp'];

// Turns grants into the arguments of the launcher in native/crates/sandbox.
import fs from 'node:fs';
import path from 'node:path';
import type { GrantTable } from '../../config/sections/permissions.js';
import type { Permission } from '../../io/use.js';
import { attempt, realPath } from '../../host/paths.js';
import type { Places } from '../../io/path-matcher.js';
import { ProgramMatcher, locateProgram } from '../../io/program-matcher.js';
import { entriesOf } from '../entry-coverage.js';
import { fileRules } from './file-rules.js';
import { networkRules, rulesForRenames } from './network-rules.js';

type PathAccess = 'read' | 'write' | 'list' | 'code' | 'execute' | 'socket' | 'service' | 'remove';
export type Rule = [access: PathAccess | 'connect' | 'bind' | 'any', target: string];

/** Hears of each entry that the kernel cannot hold as written. */
export interface Remarks {
  warn(problem: string): void;
  /** Starting would lose what the program writes. */
  refuse(problem: string): void;
}

/** What Node, the C library and TLS need in order to work at all. */
const SYSTEM_READS = [
  '/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /usr/share/ca-certificates /usr/share/locale',
  '/etc/ld.so.cache /etc/localtime /etc/timezone /etc/hosts /etc/host.conf /etc/gai.conf /etc/resolv.conf',
  '/etc/nsswitch.conf /etc/services /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/tls/certs',
  '/etc/pki/ca-trust /proc/self /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime',
  '/sys/devices/system/cpu /sys/fs/cgroup /dev/urandom /dev/random /dev/zero',
].flatMap((line) => line.split(' '));

const USER_SERVICES = ['/run/systemd/userdb', '/var/lib/sss/pipes'];

/** A Node from conda, Nix or PyPI keeps its libraries outside the system's folders. */
function loadedLibraries(): string[] {
  const maps = attempt(() => fs.readFileSync('/proc/self/maps', 'utf8')) ?? '';
  return [...new Set(maps.match(/\/.*\.so(\.\d+)*$/gm))];
}

function loaders(): string[] {
  const named = (folder: string): string[] =>
    (attempt(() => fs.readdirSync(folder)) ?? [])
      .filter((name) => /^ld-.*\.so/.test(name))
      .map((name) => `${folder}/${name}`);
  return [...['/lib', '/lib64'].flatMap(named), ...loadedLibraries().filter((file) => /\/ld-[^/]*$/.test(file))];
}

/** A script's interpreter, and what `env` would find for it. */
function interpreters(program: string, { searchPath, root }: Places): string[] {
  const head = Buffer.alloc(256);
  attempt(() => {
    const fd = fs.openSync(program, 'r');
    fs.readSync(fd, head);
    fs.closeSync(fd);
  });
  const [, interpreter, argument] = /^#![ \t]*(\S+)(?:[ \t]+(?:-S[ \t]+)?(\S+))?/.exec(head.toString('latin1')) ?? [];
  const found = interpreter?.endsWith('/env') && argument ? locateProgram(argument, searchPath, root) : undefined;
  return [interpreter ?? [], found ?? []].flat();
}

/** Landlock hides the variables and memory of a process outside, except from CAP_SYS_ADMIN and CAP_PERFMON. */
function seesIntoOtherProcesses(): boolean {
  const status = attempt(() => fs.readFileSync('/proc/self/status', 'utf8')) ?? '';
  const [, held] = /^CapEff:\s*(\w+)/m.exec(status) ?? [];
  return held === undefined || (BigInt(`0x${held}`) & ((1n << 21n) | (1n << 38n))) !== 0n;
}

export function baseRules(): Rule[] {
  return [
    ...[...SYSTEM_READS, ...loadedLibraries()].map((file): Rule => ['read', file]),
    ...['/dev/null', '/dev/tty'].flatMap((file): Rule[] => [
      ['read', file],
      ['write', file],
    ]),
    ...[process.execPath, ...loaders()].map((file): Rule => ['execute', file]),
  ];
}

/** The rules for the union of `tables`. */
export function grantRules(tables: GrantTable[], places: Places, remarks: Remarks): Rule[] {
  const union = (permission: Permission): (string | true)[] => [
    ...new Set(tables.flatMap((table) => entriesOf(table[permission]))),
  ];
  const code = [...union('ffi'), ...union('worker')].filter((entry) => entry !== true);
  const rules = [
    ...fileRules({ read: [...union('read'), ...code], write: union('write') }, places, remarks),
    ...networkRules(union('net'), places, remarks),
  ];
  rules.push(...rulesForRenames(rules, places, remarks));
  if (union('sys').some((fact) => fact === true || /^(userInfo|homedir)$/.test(fact)))
    rules.push(['read', '/etc/passwd'], ...USER_SERVICES.map((folder): Rule => ['service', folder]));

  const programs = union('run');
  if (programs.includes(true) || programs.includes('kill')) rules.push(['any', 'signal']);
  if (programs.includes(true)) {
    for (const folder of ['/bin', '/sbin', '/usr', ...places.searchPath.split(path.delimiter)]) {
      if (path.isAbsolute(folder)) rules.push(['execute', folder]);
    }
  }
  // `exec` starts a granted program through the shell.
  const names = programs.length > 0 ? ['/bin/sh', ...programs.filter((entry) => entry !== true)] : [];
  const files = names
    .flatMap((name) => new ProgramMatcher([], places).locate(name))
    .flatMap((file) => [file, ...interpreters(file, places)])
    .map(realPath);
  for (const file of files) rules.push(['execute', file]);
  // A child Node has a /proc/self of its own, which no rule can name yet. `process.memoryUsage` throws without it.
  if (programs.includes(true) || files.includes(realPath(process.execPath))) {
    if (!seesIntoOtherProcesses()) rules.push(['read', '/proc']);
    else if (!union('read').some((entry) => entry === true || entry === '/proc')) {
      remarks.warn(
        'A child Node cannot read /proc, so process.memoryUsage() throws in it. Run without CAP_SYS_ADMIN and CAP_PERFMON, as a user other than root does.',
      );
    }
  }
  return rules;
}

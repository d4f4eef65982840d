// Reads what the launcher's watcher found: each call that the sandbox would have refused.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { unguarded } from '../../host/wrap.js';
import { upFrom } from '../../host/paths.js';
import { canonicalHost } from '../../io/address.js';
import type { Places } from '../../io/path-matcher.js';
import { programName } from '../../io/program-matcher.js';
import type { Use } from '../../io/use.js';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';

const [open, read, write] = [unguarded(fs.openSync), unguarded(fs.readSync), unguarded(fs.writeSync)];

/** Clients can make up names without end. A denial past this many is merely reported twice. */
const MOST_CLAIMS = 20_000;

export interface Finding {
  use: Use;
  /** The file of the program that made the call. */
  program: string;
}

/** What Node, V8, the C library and common tools look at and can do without. */
const OPTIONAL = new RegExp(
  [
    '^/proc/(\\d+(/|$)|sys/|filesystems$|version)',
    '^/sys/(kernel/mm|devices/system/node|fs/selinux)(/|$)',
    '^/dev/(pts/|tty\\d)',
    '^/etc/(locale\\.alias|selinux/|ssl/|pki/|crypto-policies/)',
    '^/(var/)?run/nscd/',
  ].join('|'),
);

export function createFindingsFile(): string {
  const file = path.join(os.tmpdir(), `stanchion-watch-${process.pid}-${Math.random().toString(36).slice(2)}`);
  try {
    fs.writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
    return file;
  } catch (error) {
    const problem = `Cannot make a file in ${os.tmpdir()} (${(error as NodeJS.ErrnoException).code}).`;
    throw new StanchionError('ERR_STANCHION_SANDBOX', printable(`${problem} Set TMPDIR to one that you may write.`));
  }
}

function useOf(kind: string, target: string, places: Places): Use | undefined {
  if (kind === 'read' || kind === 'list')
    return { permission: 'read', kind: kind === 'list' ? 'folder' : 'file', resource: target };
  if (kind === 'write' || kind === 'change') return { permission: 'write', kind: 'file', resource: target };
  if (kind === 'signal') return { permission: 'run', kind: 'program', resource: target };
  if (kind === 'run')
    return { permission: 'run', kind: 'program', resource: programName(target, places.searchPath, '/', places) };
  if (kind === 'socket') return { permission: 'net', kind: 'socket-file', resource: target };
  if (kind === 'any-socket') return { permission: 'net', kind: 'anything', resource: target };
  if (kind !== 'connect' && kind !== 'listen') return undefined;
  const colon = target.lastIndexOf(':');
  return { permission: 'net', kind, resource: `${canonicalHost(target.slice(0, colon))}${target.slice(colon)}` };
}

const portOf = (address: string): string => /:\d+$/.exec(address)?.[0] ?? '';

/**
 * The watcher's file. A record is three strings, each ended by a zero byte, and then a line feed.
 * The guards claim their own denials here, since they know the package and the watcher does not.
 */
export class Findings {
  /** The watcher has reached its limit, and reports nothing more. */
  isFull = false;
  readonly #fd: number;
  readonly #buffer = Buffer.alloc(65_536);
  readonly #claimed = new Set<string>();
  readonly #announced = new Set<string>();
  #position = 0;

  constructor(
    file: string,
    private readonly places: Places,
  ) {
    this.#fd = open(file, fs.constants.O_RDWR | fs.constants.O_APPEND);
  }

  /** Tells the reader, which may be another process, that a guard has reported this. */
  announceClaim(permission: string, resource: string): void {
    const record = `claim\0${resource.replaceAll('\0', '')}\0${permission}\0\n`;
    if (this.#announced.has(record) || this.#announced.size >= MOST_CLAIMS) return;
    this.#announced.add(record);
    write(this.#fd, record);
  }

  claim(permission: string, resource: string): void {
    this.#claimed.add(`${permission} ${resource}`);
    // A guard sees a host's name, and the kernel an address and the lookup that gave it.
    if (permission === 'net') this.#claimed.add(`net ${portOf(resource)}`).add('net :53');
    // A shell starts the programs of `exec`.
    if (permission === 'run') this.#claimed.add('run sh');
    // A guard sees only the last folder of a recursive mkdir.
    if (permission === 'write') for (const folder of upFrom(resource)) this.#claimed.add(`folder ${folder}`);
  }

  #isClaimed({ permission, kind, resource }: Use): boolean {
    if (kind === 'connect' || kind === 'listen') return this.#claimed.has(`net ${portOf(resource)}`);
    if (this.#claimed.has(`${permission} ${resource}`)) return true;
    if (permission !== 'write') return false;
    // A guard sees only the top of a recursive call, and the prefix of mkdtemp.
    const isClaimedWhole = (folder: string): boolean =>
      this.#claimed.has(`write ${folder}`) || this.#claimed.has(`write ${folder.slice(0, -6)}XXXXXX`);
    return this.#claimed.has(`folder ${resource}`) || [...upFrom(resource)].some(isClaimedWhole);
  }

  *#newRecords(): Generator<string[]> {
    for (;;) {
      const filled = this.#buffer.subarray(0, read(this.#fd, this.#buffer, 0, this.#buffer.length, this.#position));
      const end = filled.lastIndexOf('\0\n');
      if (end < 0) return;
      this.#position += end + 2;
      for (const record of filled.toString('utf8', 0, end).split('\0\n')) yield record.split('\0');
    }
  }

  /** What has been found since the last call, and no guard has claimed. */
  take(): Finding[] {
    const found: Finding[] = [];
    for (const [kind = '', target = '', source = ''] of this.#newRecords()) {
      if (kind === 'full') this.isFull = true;
      else if (kind === 'claim') this.claim(source, target);
      else if (!OPTIONAL.test(target) && !path.basename(target).startsWith('stanchion-watch-')) {
        const use = useOf(kind, target, this.places);
        if (use) found.push({ use, program: source });
      }
    }
    return found.filter(({ use }) => !this.#isClaimed(use));
  }
}

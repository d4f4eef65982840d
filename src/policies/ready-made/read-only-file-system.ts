import type { FileHandle } from 'node:fs/promises';
import { fileUses } from '../../io/file-uses.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { denial } from '../rules/denial.js';
import type { Reason, RuleContext } from '../rules/rule.js';
import { confinedTo } from './confinement.js';
import { FILE_MEMBERS, type FileMember } from './file-members.js';
import { checkOptions } from './options.js';

export interface ReadOnlyOptions {
  /** `deny` fails each write with EACCES, and `drop` reports success without writing. Default: deny. */
  writes?: 'deny' | 'drop';
}

const NULL_DEVICE = process.platform === 'win32' ? '\\\\.\\nul' : '/dev/null';

/** Loggers print through these. */
function printsOnly({ member }: FileMember, [first, options]: unknown[]): boolean {
  const descriptor = member.endsWith('WriteStream') ? (options as { fd?: unknown } | undefined)?.fd : first;
  return (descriptor === 1 || descriptor === 2) && /write|append|\.f(?:data)?sync/i.test(member);
}

/** A handle that was opened for reading can still change its file's mode, owner and times. */
function guardHandle(handle: FileHandle, resource: string, context: RuleContext, drops: boolean): FileHandle {
  for (const name of ['chmod', 'chown', 'utimes', 'truncate'] as const) {
    const method: AnyFunction = handle[name];
    handle[name] = async (...args: unknown[]): Promise<void> => {
      const error = denial({ ...context, member: `FileHandle.${name}` }, { permission: 'write', resource });
      if (!error) return apply(method, handle, args);
      if (!drops) throw error;
    };
  }
  return handle;
}

/** Keeps the library from changing any file through `fs`. It can still read, and print to stdout and stderr. */
export function readOnlyFileSystem(options: ReadOnlyOptions = {}): BuiltPolicy {
  checkOptions('readOnlyFileSystem', options, ['writes']);
  if (![undefined, 'deny', 'drop'].includes(options.writes)) {
    throw invalidPolicy("The writes option of readOnlyFileSystem() must be 'deny' or 'drop'.");
  }
  const drops = options.writes === 'drop';
  const refuse = confinedTo({ read: true });
  const policy = new Policy({ optional: true });
  for (const entry of FILE_MEMBERS) {
    const { member, files } = entry;
    const onlyReads = files.every(({ access }) => access === 'read');
    if (onlyReads && !/readFile|ReadStream/.test(member)) continue;
    const uses = fileUses(entry);
    const reason = (_fs: unknown, args: unknown[]): Reason => uses(args, refuse)!;
    const rule = policy.before(member).if((_fs, args) => !printsOnly(entry, args) && uses(args, refuse));
    // These must give back a file's content or a new folder, which cannot be pretended.
    if (!drops || onlyReads || member.includes('mkdtemp')) rule.deny(reason);
    else if (files[0]!.access !== 'open') rule.report(reason).skip();
    else rule.report(reason).args((_fs, [, , ...rest]) => [NULL_DEVICE, 'r+', ...rest]);
  }
  return policy
    .before('fs.Utf8Stream')
    .if((_fs, [settings]) => ![1, 2].includes(settings?.fd ?? settings?.dest))
    .deny()
    .after('fs.promises.open')
    .return((_fs, [path], opening: Promise<FileHandle>, context) =>
      opening.then((handle) => handle && guardHandle(handle, String(path), context, drops)),
    )
    .build();
}

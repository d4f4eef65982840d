// Guards `read` and `write` on the functions and streams of `fs`. io/file-uses.ts says what each call would touch, and
// a denial is delivered as that form of the function reports errors. A file is checked when it is opened, so reading
// and writing through its descriptor cost nothing more.
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { whenBuiltinLoads } from '../../host/builtins.js';
import { FILE_OPERATIONS, type FileOperation, UNPOOLED_FILE_OPERATIONS } from '../../io/file-operations.js';
import { realPath, realPathOfLink } from '../../host/paths.js';
import { pathOfDescriptor } from '../../io/file-arguments.js';
import { type FileUses, fileUse, fileUses, linkTargetUses, openKey } from '../../io/file-uses.js';
import type { Refuse } from '../../io/use.js';
import type { PermissionError } from '../../kernel/errors.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../../kernel/primordials.js';
import { currentOwner } from '../../requests/owner.js';
import { type Call, authority, callAt, callBy, runInCall } from '../authority.js';
import { isResolving } from '../../loader/resolution.js';
import { readForLoader } from './module-reads.js';
import { checkFile } from './paths.js';
import { guard, oncePer, whenRead } from './inspect.js';
import { openFact } from './system.js';

/** How an API reports a failure. */
type Delivery = (error: PermissionError, args: unknown[]) => unknown;

const { nextTick } = process;
const throwing: Delivery = (error) => {
  throw error;
};
const rejecting: Delivery = (error) => Promise.reject(error);
// oxlint-disable-next-line require-yield
const iterating: Delivery = async function* (error) {
  throw error;
};
const callingBack: Delivery = (error, args) => {
  const callback = args.findLast((value) => typeof value === 'function');
  if (!callback) throw error;
  nextTick(callback, error);
};

const CALLBACK_FORMS: Record<string, Delivery> = {
  exists: (_, args) => void (typeof args[1] === 'function' && nextTick(args[1], false)),
  openAsBlob: rejecting,
  watch: throwing,
  watchFile: throwing,
};

/** A descriptor is as good as the open that made it, except for changes that its open mode does not limit. */
const CHANGES_METADATA = /^f(chmod|chown|utimes)$/;
const usesOnlyDescriptor = ({ name, files }: FileOperation): boolean =>
  files.every(({ names }) => names === 'fd') && !CHANGES_METADATA.test(name);

/** A copy meets links on both sides as it descends, so each entry is checked when its turn comes. */
function checkEachCopy(call: Call, args: unknown[], takesCallback: boolean): void {
  if (takesCallback && typeof args[2] === 'function') args.splice(2, 0, undefined);
  const [, , given = {}] = args;
  // Node rejects these before it copies anything.
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return;
  const options: Record<string, unknown> = { ...given };
  const { filter = (): boolean => true } = options;
  if (typeof filter !== 'function') return;
  const locate = options.dereference ? realPath : realPathOfLink;
  options.filter = (source: string, destination: string): unknown => {
    const checked = (wanted: unknown): unknown => {
      if (!wanted) return false;
      const error =
        checkFile(call, fileUse('read', 'file', locate(source))) ??
        checkFile(call, fileUse('write', 'file', realPath(destination)));
      if (error) throw error;
      return true;
    };
    const wanted: unknown = filter(source, destination);
    return wanted instanceof Promise ? wanted.then(checked) : checked(wanted);
  };
  args[2] = options;
}

const mayDescend = (name: string, args: unknown[]): boolean =>
  name === 'glob' || (name === 'readdir' && Boolean((args[1] as { recursive?: unknown } | undefined)?.recursive));

const REALPATH_STEP = /^(l?stat|readlink)\(/;

function guardFunction(owner: object, key: string, operation: FileOperation, deliver: Delivery): void {
  const permission = operation.files.some(({ access }) => access === 'write') ? 'write' : 'read';
  const servesRealpath = owner === fs && ['lstat', 'readlink', 'stat'].includes(key);
  let uses: FileUses | undefined;
  guard(owner, key, (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      // Resolving a module shows anyone where a path leads, so the loader is spared a look at the stack.
      if (key === 'realpathSync' && isResolving()) return apply(next, this, args);
      const loading = key === 'readFileSync' ? readForLoader(next, args) : undefined;
      if (loading !== undefined) return loading;
      const call = callAt(checked, permission);
      // The callback form of `realpath` looks at each name of a path that has been checked.
      const isStep =
        servesRealpath &&
        call.actor.kind === 'unowned' &&
        authority.stack.isCalledFrom(checked, 'node:fs', REALPATH_STEP);
      if (isStep || call.actor.kind === 'trusted') return apply(next, this, args);
      if (call.actor.exempt) return runInCall(call, next, this, args);
      const refuse: Refuse<PermissionError> = (use) => checkFile(call, use, checked);
      let error = (uses ??= fileUses(operation))(args, refuse, call);
      if (operation.name === 'symlink') error ??= linkTargetUses(args, refuse);
      if (operation.name === 'statfs') error ??= refuse(openFact('statfs'));
      if (operation.name === 'cp') checkEachCopy(call, args, deliver === callingBack);
      if (error) return deliver(error, args);
      if (!mayDescend(operation.name, args)) return runInCall(call, next, this, args);
      const { checkListing } = require('./listings.js') as typeof import('./listings.js');
      return checkListing(call, operation.name, args, () => runInCall(call, next, this, args));
    };
  });
}

const guardHandles = oncePer((prototype: object) => {
  for (const key of ['chmod', 'chown', 'utimes']) {
    guard(prototype, key, (next) => {
      return function checked(this: FileHandle, ...args: unknown[]): unknown {
        const call = callAt(checked, 'write');
        const file = call.actor.exempt ? undefined : pathOfDescriptor(this.fd);
        const error = file === undefined ? undefined : checkFile(call, fileUse('write', 'file', file), checked);
        return error ? Promise.reject(error) : apply(next, this, args);
      };
    });
  }
});

const operations = [...FILE_OPERATIONS, ...UNPOOLED_FILE_OPERATIONS].filter(
  (operation) => !usesOnlyDescriptor(operation),
);

const guardPromises = oncePer((promises: object) => {
  for (const operation of operations) {
    const { name } = operation;
    guardFunction(promises, name, operation, name === 'glob' || name === 'watch' ? iterating : rejecting);
  }
  // Node does not export FileHandle, so its methods are guarded when the first one is opened.
  let seen = false;
  const noteHandle = (handle: FileHandle): FileHandle => {
    seen = true;
    guardHandles(getPrototypeOf(handle));
    return handle;
  };
  guard(promises, 'open', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      const opened = apply(next, this, args) as Promise<FileHandle>;
      return seen ? opened : opened.then(noteHandle);
    };
  });
});

interface OpeningStream {
  path: unknown;
  flags: unknown;
}

const openings = hiddenField<{ call: Call; error: PermissionError | undefined }>();
const openUses = fileUses(FILE_OPERATIONS.find(({ name }) => name === 'open')!);

/**
 * A stream opens its file a tick after it is made, when its maker has left the stack. Its constructor looks
 * for `_construct`, which is the moment to note who that is.
 */
const guardStreams = oncePer((Stream: AnyFunction) => {
  const open = Stream.prototype._construct as AnyFunction;
  function _construct(this: object, done: AnyFunction): unknown {
    const { call, error } = openings.get(this) ?? {};
    return error ? done(error) : runInCall(call, open, this, [done]);
  }
  defineProperty(Stream.prototype, '_construct', {
    configurable: true,
    get: function noteMaker(this: object): AnyFunction {
      if (openings.get(this)) return _construct;
      const call = callBy(callAt(noteMaker).actor, _construct);
      call.owner = currentOwner();
      openings.set(this, { call, error: undefined });
      return _construct;
    },
    set(this: object, value: unknown) {
      defineProperty(this, '_construct', { value, writable: true, configurable: true, enumerable: true });
    },
  });
});

export function guardFiles(): void {
  for (const operation of operations) {
    const { name } = operation;
    guardFunction(fs, name, operation, CALLBACK_FORMS[name] ?? callingBack);
    guardFunction(fs, `${name}Sync`, operation, name === 'exists' ? () => false : throwing);
    if (name !== 'realpath') continue;
    guardFunction(fs.realpath, 'native', operation, callingBack);
    guardFunction(fs.realpathSync, 'native', operation, throwing);
  }
  whenRead(fs, 'promises', guardPromises);
  whenBuiltinLoads('fs/promises', guardPromises);

  const guardBothStreams = (): void =>
    [fs.ReadStream, fs.WriteStream].forEach((Stream) => guardStreams(Stream as never));
  for (const key of ['ReadStream', 'WriteStream', 'FileReadStream', 'FileWriteStream']) whenRead(fs, key, guardStreams);
  let hasStreams = false;
  for (const key of ['createReadStream', 'createWriteStream']) {
    guard(fs, key, (next) => {
      return function checked(this: unknown, ...args: unknown[]): unknown {
        if (!hasStreams) guardBothStreams();
        hasStreams = true;
        const call = callAt(checked);
        const stream = runInCall(call, next, this, args) as OpeningStream;
        const opening = openings.get(stream);
        // Checking now, while the callers are on the stack, tells whom a shared helper is working for.
        if (opening && !call.actor.exempt && typeof stream.path === 'string') {
          opening.error = openUses([stream.path, stream.flags], (use) => checkFile(call, use, checked));
          opening.call.cleared = openKey(stream.flags, stream.path);
        }
        return stream;
      };
    });
  }
}

// A use is one thing that code asks to do, such as "read /srv/site/index.html" or "connect to example.com:443". Node
// has hundreds of functions that touch files, hosts and programs, each with its own arguments. The files of this folder
// turn those into uses, and match uses against the lists of a policy.
//
// Permissions, `learn` and the ready-made policies all work on uses, so they cannot disagree about what a call does. A
// use keeps only what a decision needs: it does not say which function was called.

/** The permissions that Deno's flags cover. */
export const FLAG_PERMISSIONS = ['read', 'write', 'net', 'env', 'run', 'sys', 'ffi', 'hrtime'] as const;
export const PERMISSIONS = [...FLAG_PERMISSIONS, 'eval', 'worker', 'inspector', 'loader'] as const;
export type Permission = (typeof PERMISSIONS)[number];

export type UseKind =
  /** A variable, a fact about the system, or a permission that has no resource. */
  | 'name'
  /** Something that no list can describe, so only a grant of `true` with no exceptions allows it. */
  | 'anything'
  /** A change to a variable. */
  | 'setting'
  | 'file'
  | 'folder'
  /** A path and everything under it. */
  | 'tree'
  /** Whether a path exists, and its size and times. */
  | 'metadata'
  /** A path whose last six letters will be random. */
  | 'temporary'
  | 'connect'
  | 'listen'
  | 'lookup'
  /** An address that a name led to. Grants go by the name, so only exceptions apply. */
  | 'resolved'
  | 'socket-file'
  | 'program'
  /** A program named in a shell command, which a grant of the shell covers too. */
  | 'shell-program';

/** One thing that code asks to do. Paths have no links in them, and addresses are a canonical `host:port`. */
export interface Use {
  permission: Permission;
  kind: UseKind;
  resource: string;
  /** A fact about the system that Deno's flags close, and a policy leaves open. */
  needsNoGrant?: true;
}

/** Whoever decides on a use gives a reason to refuse it, or nothing. */
export type Refuse<Refusal> = (use: Use) => Refusal | undefined;

/** A list from the config, ready to be asked. */
export interface Matcher {
  /** The entry, as written, that allows `use`. */
  covering(use: Use): string | undefined;
  /** The entry, as written, that `use` would reach if the list holds exceptions. */
  touching(use: Use): string | undefined;
}

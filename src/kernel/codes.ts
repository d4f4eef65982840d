// Every error code and warning code, with its meaning. The compiler refuses a code that is not declared here.
// The tables are types, so a server never loads this file. docs/errors.md repeats each meaning and adds a remedy, and
// test/package/codes.once.test.mjs keeps the two in step. That test also finds the codes that are part of a printed
// line, as those of the native code are.

interface Errors {
  // Starting and configuration
  ERR_STANCHION_CONFIG: '`stanchion.json` cannot be read, or has a mistake.';
  ERR_STANCHION_OPTION: 'A flag or an environment variable has a wrong value.';
  ERR_STANCHION_USAGE: 'A command or flag is unknown or misused, or an argument is missing.';
  ERR_STANCHION_NO_BINARY: 'No native binary loads on this Node and system, or a bundler has moved `stanchion/crypto` away from its own.';
  ERR_STANCHION_EXEC: 'Node, or the sandbox launcher, could not be started.';
  ERR_STANCHION_PM2: 'pm2 was used in a way that cannot work.';

  // Time and memory
  ERR_STANCHION_TIMEOUT: 'A callback, a task or a request ran over its budget. The error is a `TimeoutError`.';
  ERR_STANCHION_MEMORY: 'Code was stopped for using too much memory. The error is a `MemoryError`.';
  ERR_STANCHION_INVALID_ARGUMENT: '`runWithTimeout` or `withoutTimeout` got no function, or a budget is not a number above 0.';
  ERR_STANCHION_NO_THREAD: 'The system refused the thread that watches budgets.';
  ERR_STANCHION_HELPER: 'The helper process that runs long crypto and compression calls ended during one.';
  ERR_STANCHION_SPECIAL_FILE: '`fs.openAsBlob` was given a FIFO, a socket or a device.';
  ERR_STANCHION_BAD_TASK: 'An addon submitted something that is not a task.';

  // Permissions and policies
  ERR_STANCHION_LEARN: '`learn` could not start its command or write a file, or found no events in a log.';
  ERR_STANCHION_PRIVATE_FILE: 'With permissions on, code tried to load a file that Stanchion does not export.';
  ERR_STANCHION_SANDBOX: 'The sandbox could not be set up, so the program did not start.';
  ERR_STANCHION_POLICY: 'A policy, one of its options, or a policy module is faulty.';
  ERR_STANCHION_POLICY_IMPORT: 'A policy cannot be applied to an ES module.';
  ERR_STANCHION_NOT_REVOCABLE: '`revoke` got a value that has no membrane.';

  // Logs, bans and metrics
  ERR_STANCHION_LOG: 'The event log cannot be opened, so the program did not start.';
  ERR_STANCHION_REPORT_INPUT: 'A log cannot be read, or no line in it is an event.';
  ERR_STANCHION_REPORT_OUTPUT: 'The report cannot be written, or its name is that of an event log.';
  ERR_STANCHION_PEER_MISSING: 'A setting needs an optional package that is not installed.';
  ERR_STANCHION_STORE: 'The variable that `offenders.store` names is unset, or is not a Redis URL.';
  ERR_STANCHION_OFFENDER_KEY: 'The function that names a client is missing, fails to load or is not a function.';
  ERR_STANCHION_UNBAN: '`unban` got no client, or ran in a process that keeps no bans.';

  // Addon tools
  ERR_STANCHION_ADDONS_FOLDER: 'The path to check is not a folder.';
  ERR_STANCHION_ADDONS_BASELINE: 'The baseline cannot be read, parsed or written.';
  ERR_STANCHION_ADDONS_UNCHECKED: 'Files were skipped, and no binding function was checked.';
  ERR_STANCHION_ADDONS_WRITE: '`addons fix --write` cannot write a file.';

  // Crypto
  ERR_STANCHION_CRYPTO_TYPE: 'An argument has the wrong type, the buffer of an array is detached or shrunk, or an option is unknown.';
  ERR_STANCHION_CRYPTO_LENGTH: 'A key, a nonce or an output has the wrong length, or `randomBytes` got a bad one.';
  ERR_STANCHION_CRYPTO_OPTION: 'An option or a version is out of range.';
  ERR_STANCHION_CRYPTO_WEAK_KEY: 'The public key has low order, so anyone could work out the shared key.';
  ERR_STANCHION_CRYPTO_KEY_PAIR: 'The two halves of a signing key do not match.';
  ERR_STANCHION_CRYPTO_UNAVAILABLE: 'The system refused a thread or random bytes.';
  ERR_STANCHION_CRYPTO_FFI: 'Deno may not load the native library.';
  ERR_STANCHION_CRYPTO_INTERNAL: 'The native code failed. The process goes on.';
  ERR_STANCHION_BCRYPT_TOO_LONG: 'The password is over 72 bytes, and bcrypt would ignore the rest.';
  ERR_STANCHION_BCRYPT_COST: 'The cost is not a whole number from 4 to 31.';
  ERR_STANCHION_BCRYPT_FORMAT: 'The salt or hash is not in the format of bcrypt.';
  ERR_STANCHION_BCRYPT_QUEUE_FULL: 'Too many hashes are waiting.';
}

interface Warnings {
  // Starting
  STANCHION_OFF: 'The mode is `off`, so the program runs with no protection.';
  STANCHION_NO_BINARY: 'No native binary loads, so audit mode audits nothing.';
  STANCHION_EARLIER_PRELOAD: 'Another preload in `NODE_OPTIONS` ran first, so what it loaded is not covered in full.';
  STANCHION_FLAGS_IGNORED: 'Stanchion was preloaded into its own command, so the flags of `run` came too late.';
  STANCHION_PM2_ITSELF: 'Stanchion was started on pm2, and not on the app.';
  STANCHION_PM2_MONITOR: 'The monitor that pm2 puts in the app was turned off, since it would lend its inspector to every package.';

  // Time and memory limits
  STANCHION_NO_LIMIT: 'No native binary loads, so `runWithTimeout` sets no limit.';
  STANCHION_NO_ESM_HOOK: 'This build of Node hides the loading of ES modules.';
  STANCHION_NO_EVAL_HOOK: 'This build of Node hides `eval` and `new Function`, so their code is not rewritten and needs no grant.';
  STANCHION_COVERAGE: 'Coverage is being collected, so code is not rewritten. A stopped loop may skip its `catch` and `finally`.';
  STANCHION_FROZEN_INTRINSICS: 'Built-in prototypes are frozen, so code is not rewritten. A stopped loop may skip its `catch` and `finally`.';
  STANCHION_NO_TASK_TIMEOUTS: 'Tasks and `Sync` calls have no timeouts: their native library does not load, or `node --permission` is on.';
  STANCHION_NO_HELPER: 'The helper process cannot be started, so long crypto and compression calls have no timeouts.';
  STANCHION_NO_PROC: '`/proc` cannot be read, so calls on network and FUSE mounts have no timeouts.';
  STANCHION_NO_SQLITE_TIMEOUTS: 'This Node cannot load SQLite extensions, so `node:sqlite` queries have no timeouts.';
  STANCHION_NO_RESIDENT_SIZE: '`/proc` cannot be read, so only the heap and single allocations are limited.';

  // Permissions and the sandbox
  STANCHION_BUNDLE: 'A file looks like a bundle, so it is held to `permissions.app`, which grants nothing yet.';
  STANCHION_YARN_LAYOUT: 'Yarn installed the packages in a layout in which they cannot be told apart.';
  STANCHION_UNLISTED_VARIABLE: 'A package listed the environment, and was not shown a variable that it probably needs.';
  STANCHION_WEAK_EXEMPTIONS: '`node --permission` hides the source of Node, so a package can pass off its own call as one that Node made.';
  STANCHION_PRIVATE_FILE: 'Code tried to load a private file of Stanchion. It is logged even if that code catches the error.';
  STANCHION_LOCKED_BUILTINS: 'An uncaught error may come from a change to a locked built-in.';
  STANCHION_SANDBOX_APP: 'The app has no grants of its own, so in the sandbox it holds only what its packages do.';
  STANCHION_SANDBOX_PATH: 'The kernel cannot hold a grant as it is written.';
  STANCHION_SANDBOX_PORTS: 'The kernel is too old to confine TCP ports.';
  STANCHION_SANDBOX_KERNEL: 'The kernel is too old for something else that the grants need.';
  STANCHION_SANDBOX_UNWATCHED: 'An audit cannot see what the kernel would refuse: ptrace is not allowed, or its watcher has reached its limit.';

  // Policies
  STANCHION_POLICY_UNMATCHED: 'A rule cannot match, or never did.';
  STANCHION_POLICY_UNUSED: '`stanchion.json` has a policy for a package that never loaded.';
  STANCHION_POLICY_NEEDS_MEMBRANE: 'A library was given a server, so rules may miss the requests of handlers that it adds.';
  STANCHION_MEMBRANE_LOADED_LATE: 'A `Map` or `Set` that crosses a membrane may be taken for an empty object by code that loaded earlier.';

  // Logging, banning and metrics
  STANCHION_LOG_FAILING: 'A write to the event log failed. Events are counted until one succeeds.';
  STANCHION_METRICS_UNAVAILABLE: 'The metrics port is taken, or the primary of a cluster does not serve metrics.';
  STANCHION_UNTRUSTED_PROXY: 'A peer that is not a trusted proxy sends forwarded headers. All of its clients count as one.';
  STANCHION_NO_CLIENT_ADDRESS: 'A request that earned a strike has no client address, so nobody can be banned for it.';
  STANCHION_OFFENDER_KEY_FAILED: 'The function that names a client threw, or returned a promise or an object. The address was used.';
  STANCHION_BAN_TABLE_FULL: 'The table of bans is full, so the oldest end early.';
  STANCHION_BANS_NOT_SHARED: 'The primary of a cluster, or pm2, does not pass bans between workers.';
  STANCHION_HOT_SPOTS_NOT_SHARED: 'The store refuses the key that holds hot spots. Bans are still shared.';
  STANCHION_NO_STRIKES: 'Every budget and guard that could earn a client a strike is off, so nobody can be banned.';
}

export type ErrorCode = keyof Errors;
export type WarningCode = keyof Warnings;

// Decides what becomes of a thread: it is protected, left alone or refused. The features load only in the first case,
// so that this file runs on any Node and system.
import { activeSettings } from './config/active.js';
import { type Settings, readSettings } from './config/settings.js';
import { adoptPm2Environment } from './host/pm2.js';
import { refuseUnsupportedNode, whyUnsupported } from './host/support.js';
import { isMainThread } from './host/thread.js';
import { warn } from './kernel/events.js';
import { exitOnUserError } from './kernel/user-error.js';

const launchers = (): typeof import('./launchers.js') => require('./launchers.js');
const unprotected = (): typeof import('./unprotected.js') => require('./unprotected.js');
const callbackTimeouts = (): typeof import('./budgets/time/install.js') => require('./budgets/time/install.js');

/** Applies the settings to this thread, unless some already are. Returns whether it turned the protections on. */
export function start(settings: Settings): boolean {
  if (activeSettings()) return false;
  // `learn` audits too, but a run that recorded nothing would give it a policy that denies everything.
  const mayGoWithout = settings.mode === 'audit' && !process.env.STANCHION_LEARN;
  if (settings.mode === 'off' || (mayGoWithout && whyUnsupported())) {
    unprotected().runUnprotected(settings);
    return false;
  }
  refuseUnsupportedNode();
  (require('./protect.js') as typeof import('./protect.js')).protect(settings);
  return true;
}

/** Node runs each `--require` before any `--import`, and those of NODE_OPTIONS first. Yarn's has its own warning. */
function warnOfEarlierPreload(nodeOptions: string, followsImports: boolean): void {
  const flag = followsImports ? /(^|\s)(-r|--require|--import)[\s=]/ : /(^|\s)(-r|--require)[\s=]/;
  if (!flag.test(nodeOptions) || nodeOptions.includes('.pnp.')) return;
  const problem = 'A preload in NODE_OPTIONS ran before Stanchion, so what it loaded is not covered in full.';
  warn('STANCHION_EARLIER_PRELOAD', `${problem} Put --require stanchion/register before it there.`);
}

/** `stanchion run pm2-runtime` reads as if it protected the apps, which are other processes. */
function warnOfProtectingPm2(): void {
  const problem = 'Stanchion is protecting pm2 itself, and not the apps that pm2 starts.';
  warn('STANCHION_PM2_ITSELF', `${problem} Run pm2 plainly, and put the preload in each app's node_args.`);
}

function protectFirstTime(optsIn: boolean): void {
  const nodeOptions = isMainThread ? (process.env.NODE_OPTIONS ?? '') : '';
  const isInherited = nodeOptions.includes('stanchion');
  adoptPm2Environment();
  if (isInherited && launchers().isLauncher()) return;
  if (!isMainThread) unprotected().followParentThread();
  const entry = process.argv[1] ?? '';
  const isPm2 = entry.includes('pm2') && launchers().isPm2Command(entry);
  const isProtected = start(readSettings());
  if (isProtected && isPm2) warnOfProtectingPm2();
  if (isProtected && !isInherited) warnOfEarlierPreload(nodeOptions, optsIn);
}

/** Protects this thread as its variables and config file say. A Worker gets callback timeouts only if it opts in. */
export function preload(optsIn: boolean): void {
  try {
    if (!activeSettings()) protectFirstTime(optsIn);
    if (optsIn && activeSettings()!.callbackMs < Infinity)
      callbackTimeouts().optInToCallbackTimeouts(activeSettings()!);
  } catch (error) {
    exitOnUserError(error);
  }
}

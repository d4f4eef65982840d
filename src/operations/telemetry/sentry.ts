// Tells Sentry of an error that was contained, since its own handlers never see one. The SDK is reached through the
// global in which it keeps its state from version 8 on, so it may be CommonJS, an ES module or part of a bundle.
import type { Owner, StanchionEvent } from '../../kernel/events.js';
import { withoutSecrets } from '../secrets.js';
import { inRequestContext } from './request-context.js';

interface Scope {
  clone(): Scope;
  getClient(): unknown;
  getScopeData(): { transactionName?: string };
  setTransactionName(name: string): unknown;
  captureException(error: unknown, hint: object): unknown;
}

/** The SDK calls this its async context strategy. */
interface Scopes {
  getCurrentScope(): Scope;
  getIsolationScope(): Scope;
}

/** Each version of the SDK that is loaded has an entry, and only one that was initialised has a client. */
function activeScopes(carrier: object): Scopes | undefined {
  const entries = [carrier, ...Object.values(carrier)] as ({ acs?: Partial<Scopes> } | undefined)[];
  return entries.find((entry) => entry?.acs?.getCurrentScope?.().getClient())?.acs as Scopes | undefined;
}

function capture(scopes: Scopes, event: StanchionEvent): void {
  const { type, request } = withoutSecrets(event);
  const scope = scopes.getCurrentScope().clone();
  // Sentry has a better name where it knows the framework's route, and none for a WebSocket or a TCP connection.
  const isNamed = [scope, scopes.getIsolationScope()].some((each) => each.getScopeData().transactionName);
  if (request && !isNamed) scope.setTransactionName(`${request.method} ${request.path}`);
  scope.captureException(event.error ?? event.message, {
    mechanism: { type: 'stanchion', handled: false },
    captureContext: { level: 'error', tags: { stanchion: type } },
  });
}

export function reportToSentry(carrier: object, event: StanchionEvent, owner: Owner | undefined): void {
  inRequestContext(owner, () => {
    const scopes = activeScopes(carrier);
    if (scopes) capture(scopes, event);
  });
}

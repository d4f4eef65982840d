import { activeSettings } from '../../config/active.js';
import { PermissionError } from '../../kernel/errors.js';
import { type Owner, publish } from '../../kernel/events.js';
import { blame } from '../../requests/containment.js';
import { currentOwner, ownerOf } from '../../requests/owner.js';
import { builtinModule } from '../builtin-module.js';
import type { Reason, RuleContext } from './rule.js';

export const isAuditing = (): boolean => activeSettings()?.mode === 'audit';

/** A rule on a request or a response knows whose it is, even where requests are not tracked. */
function ownerBehind(object: unknown): Owner | undefined {
  const owner = currentOwner();
  if (owner?.kind === 'request' || typeof object !== 'object' || object === null) return owner;
  const { IncomingMessage, ServerResponse } = builtinModule('node:http');
  const request: unknown = object instanceof ServerResponse ? object.req : object;
  return (request instanceof IncomingMessage ? ownerOf(request) : undefined) ?? owner;
}

export interface Circumstances {
  /** What the rule was asked about. */
  object?: unknown;
  /** What a faulty rule threw. */
  cause?: unknown;
}

/** Logs a denial, and gives the error to deliver. In audit mode there is none. */
export function denial(context: RuleContext, reason?: Reason, about: Circumstances = {}): PermissionError | undefined {
  const { member } = context;
  const named = typeof reason === 'object' && reason !== null ? reason : undefined;
  const { permission = 'policy', resource = member } = named ?? {};
  const facts = { package: context.package, permission, resource };
  const detail = named ? ` for ${resource}` : reason ? `: ${reason}` : '';
  const audit = isAuditing();
  const message = `The policy on ${context.package} ${audit ? 'would deny' : 'denies'} ${member}${detail}`;
  const owner = ownerBehind(about.object);
  publish('denial', { message, ...facts, code: 'EACCES', member, enforced: !audit, ...(audit && { audit }) }, owner);
  if (audit) return undefined;
  const error = new PermissionError(facts, message);
  if ('cause' in about) error.cause = about.cause;
  blame(error, owner);
  return error;
}

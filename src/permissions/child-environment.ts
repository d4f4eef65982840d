import { authority } from './authority.js';
import type { Principal } from './judge/principals.js';
import { FLAGS_VARIABLE, LINEAGE_VARIABLE, withChildPreload } from './inheritance.js';

export type Environment = Record<string, string | undefined>;

const ALWAYS_OURS = new Set([FLAGS_VARIABLE, LINEAGE_VARIABLE]);

/** The unrestricted app may point its child at another config. Nobody else may. */
export function withPolicyVariables(env: Environment, starter: Principal): Environment {
  const result: Environment = Object.assign(Object.create(null), env);
  for (const [name, value] of Object.entries(authority.variablesFor(starter))) {
    if (starter.exempt && env[name] !== undefined && !ALWAYS_OURS.has(name)) continue;
    if (value === '') delete result[name];
    else result[name] = value;
  }
  return result;
}

/** Every child gets these, since a shell or a script may start Node in turn. */
export function childEnvironment(env: Environment, starter: Principal): Environment {
  const result = withPolicyVariables(env, starter);
  result.NODE_OPTIONS = withChildPreload(env.NODE_OPTIONS);
  return result;
}

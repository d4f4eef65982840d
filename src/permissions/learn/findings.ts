// What a learning run shows about the program as a whole, and what that means for its policy.
import type { PolicySection } from '../judge/principals.js';

export interface Finding {
  /** A file of the app's that holds packages. */
  bundle?: string;
  /** A member of a built-in that changed while the program was serving. */
  changedBuiltin?: string;
}

export interface Conclusions {
  /** Whether the program's own code gets an entry. */
  restrictsApp: boolean;
  /** Whether to add `"builtins": "locked"`. */
  locksBuiltins: boolean;
  notices: string[];
}

const MOST_NAMED = 5;

function namesOf(findings: Finding[], key: keyof Finding): string {
  const names = [...new Set(findings.flatMap((finding) => finding[key] ?? []))].sort();
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  return names.slice(0, MOST_NAMED).join(', ') + more;
}

export function conclude(findings: Finding[], policy: PolicySection, wantsApp: boolean): Conclusions {
  const [bundles, changed] = [namesOf(findings, 'bundle'), namesOf(findings, 'changedBuiltin')];
  const notices: string[] = [];
  if (bundles) notices.push(`Packages are bundled into ${bundles}, so the app's own grants are learned too.`);
  if (changed) {
    const outcome =
      policy.builtins === 'locked' ? 'the lock on built-ins will refuse that' : 'built-ins are not locked';
    notices.push(
      `${changed} changed while the program was serving, so ${outcome}. Load that polyfill before the server listens and learn again, or set permissions.builtins to "open".`,
    );
  }
  return {
    restrictsApp: wantsApp || policy.app !== undefined || bundles !== '',
    locksBuiltins: policy.builtins === undefined && changed === '',
    notices,
  };
}

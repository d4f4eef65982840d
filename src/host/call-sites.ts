import { StanchionError } from '../kernel/errors.js';
import { interrupt } from './interrupt.js';
import { ownCode } from './native.js';

/**
 * Edits every stack trace before Node or `Error.prepareStackTrace` sees it: Stanchion's frames are dropped,
 * and `correct` gets each of the others.
 */
export function editStackTraces(correct: (site: NodeJS.CallSite) => void): void {
  interrupt().onStackTrace((error, sites) => {
    if (!sites || error instanceof StanchionError) return;
    let kept = 0;
    for (let index = 0; index < sites.length; index++) {
      const site = sites[index]!;
      if (site.getFileName()?.startsWith(ownCode)) continue;
      correct(site);
      sites[kept++] = site;
    }
    sites.length = kept;
  });
}

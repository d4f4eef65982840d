import { type BuiltPolicy, Policy } from '../policy.js';
import { BLOCKED_URL, checkOptions, checkReplacement } from './options.js';
import { climbs } from './url-decoding.js';

export interface PathTraversalOptions {
  /** The URL that the library sees instead. */
  replacement?: string;
  /** Searches the query string too, for libraries that take it as part of a path. Default: true. */
  query?: boolean;
}

/** Shows the library a harmless URL in place of one that climbs out of a folder, however it is encoded. */
export function pathTraversalFilter(options: PathTraversalOptions = {}): BuiltPolicy {
  checkOptions('pathTraversalFilter', options, ['replacement', 'query']);
  const { replacement = BLOCKED_URL, query = true } = options;
  checkReplacement('pathTraversalFilter', replacement);
  return new Policy()
    .on('IncomingMessage.url')
    .if((_request, url) => typeof url === 'string' && climbs(query ? url : url.split('?', 1)[0]!))
    .report('the URL climbs out of its folder')
    .return(replacement)
    .build();
}

export { chroot } from './chroot.js';
export { hostAllowList } from './host-allow-list.js';
export { pathTraversalFilter } from './path-traversal-filter.js';
export { readOnlyFileSystem } from './read-only-file-system.js';
export { restrictClients } from './restrict-clients.js';
export { secureCookies } from './secure-cookies.js';
export { securityHeaders } from './security-headers.js';
export { timeBudget } from './time-budget.js';

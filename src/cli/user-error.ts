export { exitOnUserError } from '../kernel/user-error.js';

// The entry point `stanchion/crypto` on Node. It joins the code that all runtimes share to Node's backend and time
// budgets.
import './node/refuse-bundle.js';
import { createBcrypt } from './bcrypt/create.js';
import { createBox } from './box.js';
import { allocate } from './node/allocate.js';
import { backend } from './node/backend.js';
import { budgets } from './node/budgets.js';
import { createRandomBytes } from './random.js';
import { createSecretbox } from './secretbox.js';

export { TimeoutError } from '../kernel/errors.js';
export type { Bcrypt, BcryptOptions, BcryptSyncOptions, Password, PoolLimits } from './bcrypt/types.js';
export type { Box, BoxKeyPair, Secretbox } from './box-types.js';

export const randomBytes = createRandomBytes(backend);
export const bcrypt = createBcrypt(backend, randomBytes, budgets, 'refuse');
export const secretbox = createSecretbox(backend, allocate);
export const box = createBox(backend, secretbox, randomBytes);

import { createBcrypt } from '../bcrypt/create.js';
import { NO_BUDGETS } from '../bcrypt/limit.js';
import { createBox } from '../box.js';
import { createRandomBytes } from '../random.js';
import { createSecretbox } from '../secretbox.js';
import { backend } from './backend.mjs';

export { TimeoutError } from '../../kernel/errors.js';

export const randomBytes = createRandomBytes(backend);
export const bcrypt = createBcrypt(backend, randomBytes, NO_BUDGETS, 'refuse');
export const secretbox = createSecretbox(backend);
export const box = createBox(backend, secretbox, randomBytes);

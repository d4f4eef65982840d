import { backend } from './backend.mjs';
import { randomBytes } from './index.mjs';
import { createBcrypt } from '../bcrypt/create.js';
import { NO_BUDGETS } from '../bcrypt/limit.js';
import { likeBcrypt } from '../drop-in/like-bcrypt.js';

const dropIn = likeBcrypt(createBcrypt(backend, randomBytes, NO_BUDGETS, 'wait'));

export const { compare, compareSync, genSalt, genSaltSync, getRounds, hash, hashSync } = dropIn;
export default dropIn;

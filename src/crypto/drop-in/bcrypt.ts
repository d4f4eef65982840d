import { randomBytes } from '../index.js';
import { createBcrypt } from '../bcrypt/create.js';
import { backend } from '../node/backend.js';
import { budgets } from '../node/budgets.js';
import { likeBcrypt } from './like-bcrypt.js';

const dropIn = likeBcrypt(createBcrypt(backend, randomBytes, budgets, 'wait'));

export const { compare, compareSync, genSalt, genSaltSync, getRounds, hash, hashSync } = dropIn;
export default dropIn;

import { bcrypt } from './index.mjs';
import { likeBcrypt } from '../drop-in/like-bcrypt.js';

const dropIn = likeBcrypt(bcrypt);

export const { compare, compareSync, genSalt, genSaltSync, getRounds, hash, hashSync } = dropIn;
export default dropIn;

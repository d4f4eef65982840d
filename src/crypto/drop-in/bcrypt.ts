import { bcrypt } from '../index.js';
import { likeBcrypt } from './like-bcrypt.js';

const dropIn = likeBcrypt(bcrypt);

export const { compare, compareSync, genSalt, genSaltSync, getRounds, hash, hashSync } = dropIn;
export default dropIn;

import * as parts from './index.mjs';
import { backend } from './backend.mjs';
import { likeTweetNaCl } from '../drop-in/like-tweetnacl.js';

const dropIn = likeTweetNaCl(backend, parts);

export const { box, hash, randomBytes, scalarMult, secretbox, setPRNG, sign, verify } = dropIn;
export default dropIn;

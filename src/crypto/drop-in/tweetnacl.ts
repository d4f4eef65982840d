import * as parts from '../index.js';
import { backend } from '../node/backend.js';
import { likeTweetNaCl } from './like-tweetnacl.js';

const dropIn = likeTweetNaCl(backend, parts);

export type { BoxKeyPair } from '../box-types.js';
export type { SignKeyPair } from '../sign.js';
export const { box, hash, randomBytes, scalarMult, secretbox, setPRNG, sign, verify } = dropIn;
export default dropIn;

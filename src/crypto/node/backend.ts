import { loadNative } from '../../host/native.js';
import { type Backend, Status } from '../backend.js';

interface Addon extends Omit<Backend, 'inPlace'> {
  startInPlace(work: Uint8Array, keys: Uint8Array, done: (status: Status) => void, opening: number): Status;
}

const { startInPlace, ...addon } = loadNative<Addon>('crypto');

export const backend: Backend = {
  ...addon,
  inPlace: (work, keys, opening) =>
    new Promise((resolve) => {
      const status = startInPlace(work, keys, resolve, opening);
      if (status !== Status.Ok) resolve(status);
    }),
};

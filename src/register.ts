import { loadEntry } from './host/own-modules.js';

// A Worker opts in to callback timeouts by importing this file itself. Inheriting the flag that loads it is no choice.
const optsIn = !module.isPreloading && !process.env.NODE_OPTIONS?.includes('stanchion');
loadEntry<typeof import('./preload.js')>('preload.js').preload(optsIn);

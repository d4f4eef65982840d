// The preload of Workers. See host/workers.ts.
import { getEnvironmentData } from 'node:worker_threads';
import { loadEntry } from './host/own-modules.js';

Object.assign(process.env, getEnvironmentData('stanchion'));
loadEntry<typeof import('./preload.js')>('preload.js').preload(false);

// The preload of Workers. See host/workers.ts.
import { join } from 'node:path';
import { getEnvironmentData } from 'node:worker_threads';
import { loadOwnModule } from './host/own-modules.js';

Object.assign(process.env, getEnvironmentData('stanchion'));
loadOwnModule<typeof import('./protect.js')>(join(__dirname, 'protect.js')).preload(false);

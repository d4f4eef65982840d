// The preload of Workers. See host/workers.ts.
import { getEnvironmentData } from 'node:worker_threads';

Object.assign(process.env, getEnvironmentData('stanchion'));

const { readSettings } = require('./config/settings.js') as typeof import('./config/settings.js');
const { protect } = require('./protect.js') as typeof import('./protect.js');

protect(readSettings());

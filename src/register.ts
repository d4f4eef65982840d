import { join } from 'node:path';
import { loadOwnModule } from './host/own-modules.js';

// A Worker opts in to callback timeouts by importing this file itself. Inheriting the flag that loads it is no choice.
const optsIn = !module.isPreloading && !process.env.NODE_OPTIONS?.includes('stanchion');
loadOwnModule<typeof import('./protect.js')>(join(__dirname, 'protect.js')).preload(optsIn);

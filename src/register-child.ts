// Loaded through NODE_OPTIONS into each Node process that a program under permissions starts.
import { join } from 'node:path';
import { loadOwnModule } from './host/own-modules.js';

loadOwnModule(join(__dirname, 'protect-child.js'));

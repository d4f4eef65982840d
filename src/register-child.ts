// Loaded through NODE_OPTIONS into each Node process that a program under permissions starts.
import { loadEntry } from './host/own-modules.js';

loadEntry('protect-child.js');

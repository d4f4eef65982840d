// Needs wrk.
import { runParts } from '../support/report.mjs';
import { measureMixed } from './mixed.mjs';
import { measureSustained } from './sustained.mjs';

await runParts({ sustained: measureSustained, mixed: measureMixed }, { onRequest: ['mixed'] });

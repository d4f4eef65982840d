import type { Coverage } from '../kernel/coverage.js';

export async function selfTest(): Promise<Coverage[]> {
  return [];
}

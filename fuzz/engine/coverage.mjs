import { Session } from 'node:inspector';

/** V8's block coverage of the scripts under one folder. Start it before they load. */
export class Coverage {
  #session = new Session();
  #folderUrl;
  /** @type {Map<string, Uint8Array>} For each function, which of its characters have run. */
  #seen = new Map();

  /** @param {string} folderUrl */
  constructor(folderUrl) {
    this.#folderUrl = folderUrl;
    this.#session.connect();
    this.#session.post('Profiler.enable');
    this.#session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }

  /** The functions that ran since the last call. A session on this thread answers at once. */
  take() {
    let scripts = [];
    this.#session.post('Profiler.takePreciseCoverage', (_, { result }) => (scripts = result));
    return scripts
      .filter(({ url }) => url.startsWith(this.#folderUrl))
      .flatMap(({ url, functions }) => functions.map(({ ranges }) => ({ url, ranges })));
  }

  /** Whether any code has run for the first time. With `remember`, it will not count as new again. */
  grew({ remember }) {
    let grew = false;
    for (const { url, ranges } of this.take()) {
      const [{ startOffset: start, endOffset: end }] = ranges;
      const ran = new Uint8Array(end - start);
      // Inner ranges follow the ones that hold them.
      for (const range of ranges) ran.fill(Number(range.count > 0), range.startOffset - start, range.endOffset - start);
      const key = `${url} ${start} ${end}`;
      const seen = this.#seen.get(key) ?? new Uint8Array(ran.length);
      if (!ran.some((value, at) => value > seen[at])) continue;
      grew = true;
      if (!remember) break;
      this.#seen.set(
        key,
        ran.map((value, at) => value | seen[at]),
      );
    }
    return grew;
  }
}

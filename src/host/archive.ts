// Many small files in one. The bundle of Stanchion's source and the cache of its compiled code both have this form: one
// line of JSON that says where each file lies in the rest, and then the files, end to end.
//
// This file loads before kernel/intrinsics.ts, so the build does not harden it, and it captures what it calls later.

const { apply } = Reflect;
const { subarray } = Buffer.prototype;
const NEWLINE = 10;

export interface Archive {
  /** Where each file starts and ends, counted from the end of the first line. */
  places: Record<string, [start: number, end: number] | undefined>;
  bytesOf(name: string): Buffer | undefined;
}

export function openArchive(bytes: Buffer): Archive {
  const base = bytes.indexOf(NEWLINE) + 1;
  const places: Archive['places'] = Object.setPrototypeOf(JSON.parse(bytes.toString('latin1', 0, base)), null);
  return {
    places,
    bytesOf(name) {
      const place = places[name];
      return place && apply(subarray, bytes, [base + place[0], base + place[1]]);
    },
  };
}

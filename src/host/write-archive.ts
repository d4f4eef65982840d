/** The pieces of an archive of these files, to be written in order. archive.ts has the form. Names must be ASCII. */
export function archivePieces(files: Map<string, Buffer>): Buffer[] {
  let end = 0;
  const places = [...files].map(([name, { length }]) => `${JSON.stringify(name)}:[${end},${(end += length)}]`);
  return [Buffer.from(`{${places.join(',')}}\n`), ...files.values()];
}

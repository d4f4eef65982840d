// Each input is written down before it runs, so that a crash or a hang cannot take it along.
import fs from 'node:fs';

const LENGTH_BYTES = 4;

/** @param {string} file @returns {(input: string) => void} */
export function inputRecorder(file) {
  const fd = fs.openSync(file, 'w');
  return (input) => {
    const bytes = Buffer.allocUnsafe(LENGTH_BYTES + 2 * input.length);
    bytes.writeUInt32LE(bytes.write(input, LENGTH_BYTES, 'utf16le'));
    fs.writeSync(fd, bytes, 0, bytes.length, 0);
  };
}

/** @param {string} file @returns {string | undefined} */
export function readRecordedInput(file) {
  const bytes = fs.existsSync(file) ? fs.readFileSync(file) : Buffer.alloc(0);
  return bytes.length > 0 ? bytes.toString('utf16le', LENGTH_BYTES, LENGTH_BYTES + bytes.readUInt32LE()) : undefined;
}

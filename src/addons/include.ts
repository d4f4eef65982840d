import path from 'node:path';

/**
 * The folder that holds <stanchion/v8.h> and <stanchion/node-api.h>, with forward slashes because gyp and CMake
 * read a backslash as an escape. It is the whole export, so that `node -p "require('stanchion/include')"` prints it.
 */
const include: string = path.resolve(__dirname, '../../include').split(path.sep).join('/');

export = include;

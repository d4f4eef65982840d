import path from 'node:path';
import { type GypSetting, parseGyp, releaseSettings } from './gyp.js';
import type { SourceFile } from './source-file.js';

export interface BuildSetting extends GypSetting {
  file: SourceFile;
}

/** The flags, definitions and dependencies in a gyp or CMake file. */
export function readBuildFile(file: SourceFile): BuildSetting[] {
  if (path.basename(file.path) !== 'CMakeLists.txt') {
    return releaseSettings(parseGyp(file.text)).map((setting) => ({ ...setting, file }));
  }
  const text = file.text.replace(/#.*/g, (comment) => ' '.repeat(comment.length));
  const words = [...text.matchAll(/(?<![\w-])(?:-[\w=,-]+|(?:NAPI|NODE_ADDON_API)_\w+(?:=\w+)?)/g)];
  const settings = words.map(({ 0: word, index }) => {
    return { text: word, at: index, key: word.startsWith('-') ? 'cflags' : 'defines', certain: true, file };
  });
  // CMake's release builds define NDEBUG. node-gyp's do not.
  return [...settings, { text: 'NDEBUG', at: 0, key: 'defines', certain: true, file }];
}

/** What the build defines, each as it would follow `#define`. */
export function definitionsIn(settings: BuildSetting[]): string[] {
  const removed = new Set(settings.filter(({ key, certain }) => key === 'defines!' && certain).map(({ text }) => text));
  return settings.flatMap(({ key, text, certain }) => {
    if (removed.has(text)) return [];
    if (key === 'dependencies' && text.endsWith(':node_addon_api_maybe')) return ['NODE_ADDON_API_ENABLE_MAYBE 1'];
    if (key === 'dependencies' && text.endsWith(':node_addon_api')) return ['NAPI_DISABLE_CPP_EXCEPTIONS 1'];
    if (key === 'includes' && text.endsWith('noexcept.gypi')) return ['NAPI_DISABLE_CPP_EXCEPTIONS 1'];
    const definition = /^defines\+?$/.test(key) ? text : /^cflags(_cc?)?\+?$/.test(key) && /^-D(.*)/.exec(text)?.[1];
    const match = definition && /^(\w+)(?:=(\w+$)?|$)/.exec(definition);
    // Where a variable decides on exceptions, assume the build that can abort. A cure is taken to be meant for every build.
    return match && (certain || /DISABLE_CPP|SWALLOW/.test(match[1]!)) ? [`${match[1]} ${match[2] ?? 1}`] : [];
  });
}

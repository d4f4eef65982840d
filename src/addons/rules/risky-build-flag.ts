import type { BuildSetting } from '../project/build-settings.js';

const RISKS: [RegExp, message: string, fix: string][] = [
  [
    /^(-D)?NODE_ADDON_API_ENABLE_TYPE_CHECK_ON_AS\b/,
    'This makes As<T>() abort the process on a wrong type, where it would otherwise throw.',
    'Remove the definition, and test types with Is...() instead.',
  ],
  [/^-fno-stack-protector$/, 'This lets a stack overflow go unnoticed.', 'Remove the flag.'],
  [/^(-D)?_FORTIFY_SOURCE=0$/, "This turns off the C library's bounds checks.", 'Remove the flag, or set it to 2.'],
  [/^(-Wl,)?-z[, ]?execstack$/, 'This makes the stack of the whole process executable.', 'Remove the flag.'],
  [
    /^-(ffast-math|Ofast|ffinite-math-only)$/,
    'This lets the compiler drop checks for NaN and Infinity, which JavaScript can pass.',
    'Compile the bindings without the flag.',
  ],
];

export function riskyFlags(settings: BuildSetting[]): { setting: BuildSetting; message: string; fix: string }[] {
  return settings.flatMap((setting) => {
    // A key that ends in "!" lists the flags to take out.
    const risk = setting.key.endsWith('!') ? undefined : RISKS.find(([pattern]) => pattern.test(setting.text));
    return risk ? [{ setting, message: risk[1], fix: risk[2] }] : [];
  });
}

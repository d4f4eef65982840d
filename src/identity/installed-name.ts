/** The name that a file's package was installed under, or undefined for the program's own code. */
export function installedName(file: string): string | undefined {
  return /.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)[\\/]/s.exec(file)?.[1]?.replace('\\', '/');
}

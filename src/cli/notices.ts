// How both forms of `stanchion learn` speak to the user.
import { printable } from '../kernel/printable.js';

const MOST_NOTICES = 20;

export const say = (line: string): void => console.error(`stanchion: ${printable(line)}`);

export function sayNotices(notices: string[]): void {
  for (const notice of notices.slice(0, MOST_NOTICES)) say(notice);
  if (notices.length > MOST_NOTICES) say(`And ${notices.length - MOST_NOTICES} more like these.`);
}

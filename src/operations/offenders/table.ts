// One process's table of strikes and bans. Notices from other processes may come twice, late or out of order, and must
// still lead to the same bans. Its size is bounded, so a flood of addresses makes it forget the oldest entries.
import type { Notice } from './notice.js';

export interface BanRules {
  strikes: number;
  windowMs: number;
  banMs: number;
  maxClients: number;
}

/** How far the delays between processes can shift a notice's time. */
const TRANSIT_MS = 2000;

const endOf = (ban: Notice): number => ban.at + ban.ms;

/** Strikes and bans. Each has room of its own, so a flood of first strikes cannot push a ban out. */
export class BanTable {
  readonly #strikes = new Map<string, Notice[]>();
  /** An ended ban stays until its room is needed, so that its strikes do not count again if they are replayed. */
  readonly #bans = new Map<string, Notice>();
  readonly #unbans = new Map<string, Notice>();

  constructor(
    private readonly rules: BanRules,
    private readonly onBanEvicted: (ban: Notice) => void = () => {},
  ) {}

  /** How much longer a client is banned; 0 if it is not. */
  remainingMs(client: string, clock: () => number): number {
    const ban = this.#bans.get(client);
    return ban ? Math.max(0, endOf(ban) - clock()) : 0;
  }

  activeBans(time: number): Notice[] {
    return [...this.#bans.values()].filter((ban) => endOf(ban) > time);
  }

  /** What another table needs to catch up with this one. */
  snapshot(time: number): Notice[] {
    const strikes = [...this.#strikes.values()].flat().filter(({ at }) => at > time - this.rules.windowMs);
    return [...this.activeBans(time), ...strikes];
  }

  /** If the notice is the strike that earns a ban, returns that ban, with the greatest id among its strikes. */
  apply(notice: Notice): Notice | undefined {
    const { kind, client, at } = notice;
    const unban = this.#unbans.get(client);
    if (unban && (at <= unban.at || notice.id === unban.id)) return undefined;
    const ban = this.#bans.get(client);
    if (kind === 'strike') return ban && at < endOf(ban) ? undefined : this.#strike(notice);
    if (kind === 'unban') {
      this.#put(this.#unbans, client, notice);
      this.#strikes.delete(client);
      if (ban && ban.at <= at + TRANSIT_MS) this.#bans.delete(client);
    } else if (!ban || endOf(notice) > endOf(ban)) {
      this.#ban(notice);
    }
    return undefined;
  }

  #strike(strike: Notice): Notice | undefined {
    const { client } = strike;
    const earlier = this.#strikes.get(client) ?? [];
    if (earlier.some(({ id }) => id === strike.id)) return undefined;
    const latest = Math.max(strike.at, ...earlier.map(({ at }) => at));
    const strikes = [...earlier, strike].filter(({ at }) => at > latest - this.rules.windowMs);
    if (strikes.length < this.rules.strikes) return void this.#put(this.#strikes, client, strikes);
    const id = strikes.reduce((greatest, other) => (other.id > greatest ? other.id : greatest), '');
    const ban: Notice = { kind: 'ban', client, id, at: latest, ms: this.rules.banMs };
    this.#ban(ban);
    return ban;
  }

  #ban(ban: Notice): void {
    const later = this.#strikes.get(ban.client)?.filter(({ at }) => at >= endOf(ban));
    if (later?.length) this.#strikes.set(ban.client, later);
    else this.#strikes.delete(ban.client);
    const evicted = this.#put(this.#bans, ban.client, ban);
    if (evicted && endOf(evicted) > ban.at) this.onBanEvicted(evicted);
  }

  /** Returns the oldest entry if it had to make room. */
  #put<Value>(map: Map<string, Value>, client: string, value: Value): Value | undefined {
    map.delete(client);
    map.set(client, value);
    if (map.size <= this.rules.maxClients) return undefined;
    const [oldest, evicted] = map.entries().next().value!;
    map.delete(oldest);
    return evicted;
  }
}

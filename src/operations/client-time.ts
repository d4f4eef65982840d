export const DEFAULT_WINDOW_MS = 600_000;
/** The window moves in this many steps, so a client costs that many numbers however often it is charged. */
const STEPS = 10;

interface Account {
  step: number;
  /** The time charged in each step, the latest first. */
  amounts: number[];
}

/** The time that each client has lately taken on the event loop. Nothing older than the window counts. */
export class ClientTime {
  /** The client that was charged last comes last. */
  readonly #accounts = new Map<string, Account>();

  constructor(
    private readonly windowMs: number,
    private readonly maxClients: number,
  ) {}

  /** Returns the client's sum, with `ms` in it. */
  charge(client: string, ms: number, time: number): number {
    const step = Math.floor((time * STEPS) / this.windowMs);
    const earlier = this.#accounts.get(client) ?? { step: -Infinity, amounts: [] };
    const passed = step - earlier.step;
    const amounts = Array.from({ length: STEPS }, (_, age) => (age < passed ? 0 : earlier.amounts[age - passed]!));
    amounts[0]! += ms;
    this.#accounts.delete(client);
    this.#accounts.set(client, { step, amounts });
    if (this.#accounts.size > this.maxClients) this.#accounts.delete(this.#accounts.keys().next().value!);
    return amounts.reduce((sum, amount) => sum + amount);
  }

  forget(client: string): void {
    this.#accounts.delete(client);
  }
}

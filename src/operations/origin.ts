/** Marks what this thread sends to the fleet, so that it knows its own notices when it reads them back. */
export const origin = `${process.pid.toString(36)}${Math.random().toString(36).slice(2)}`;

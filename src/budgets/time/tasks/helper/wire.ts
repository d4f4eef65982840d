// What travels between a server and its helper process.
import { deserialize, serialize } from 'node:v8';

export interface HelperRequest {
  /** A key of `CALLS` in main.ts. */
  name: string;
  args: unknown[];
}

export type HelperReply = { value: unknown } | { error: Error; fields: object };

export const encode = (message: HelperRequest | HelperReply): Buffer => serialize(message);
export const decode = <Message extends HelperRequest | HelperReply>(bytes: Buffer): Message => deserialize(bytes);

/** A key as DER, or else in the encoding that the program asked for. */
export type PackedKey = { der: Buffer } | { encoded: unknown };

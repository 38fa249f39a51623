// What a remote says about itself. Only a host checks these, so the runtime imports just the types.

import { anything, integer, nonNegative, object, oneOf, type Shaped, string, stringOfLength } from "../rpc/shape.ts";
import { INITIALIZE, jsonrpc, wireError } from "./messages.ts";

export const MAX_URL_LENGTH = 8192;

const sessionId = stringOfLength(8, 64);

export const initializeRequest = object({
  jsonrpc,
  id: sessionId,
  method: oneOf(INITIALIZE),
  params: object({
    nonce: string,
    session: sessionId,
    protocol: object({ min: integer, max: integer }),
    runtime: string,
    // Our addition: true when the runtime also takes the answer from its parent's parent.
    enclosable: anything,
    // Our addition: the HTTP status that the page came with, where the browser tells.
    status: anything,
  }),
});
export type InitializeRequest = Shaped<typeof initializeRequest>;

const size = object({ width: nonNegative, height: nonNegative, minContent: nonNegative, maxContent: nonNegative });
export type Size = Shaped<typeof size>;
export const sizeParams = object({ size });

/** `problem` is our addition. */
export const errorParams = object({ error: wireError, problem: anything });
export type ErrorParams = Shaped<typeof errorParams>;

export const focusExitParams = object({ direction: oneOf("next", "previous") });
export type Direction = Shaped<typeof focusExitParams>["direction"];

export const noParams = object({});

export const leavingParams = object({ hash: string });

/** `inFrame` is true for a link that would have replaced the page. */
export const linkParams = object({ url: string, inFrame: anything });

/** Where `name` is empty, `url` may have one. */
export const downloadParams = object({
  name: string,
  url: anything,
  file: (value): value is Blob => value instanceof Blob,
});

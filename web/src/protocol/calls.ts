// Both ends of rc/call.

import type { Channel } from "../rpc/channel.ts";
import { decode } from "./decode.ts";
import { type AnyFunction, encode } from "./encode.ts";
import { RemoteComponentError } from "./errors.ts";
import { CALL, type CallParams, type Encoded, encoded } from "./messages.ts";

export type FunctionRef = CallParams["ref"];

const MAX_ARGUMENTS = 1000;

export async function call(channel: Channel, ref: FunctionRef, args: unknown[]): Promise<unknown> {
  const { wire, signals } = encode(args, "arguments");
  const result = await channel.request(CALL, { ref, args: wire }, signals);
  if (!encoded(result)) throw new RemoteComponentError("protocol", "The call's result is malformed.");
  return decode(result);
}

/** `target` is the function that `ref` names, if there still is one. */
export async function answerCall(
  target: AnyFunction | undefined,
  { ref, args }: CallParams,
  signal: AbortSignal,
): Promise<Encoded> {
  if (!target) {
    const message = `${ref.path.join(".")} is not a function in the current props; read it from rc.props again.`;
    throw new RemoteComponentError("stale-function", message);
  }
  // Spreading a sparse array of any length would stall the callee.
  if (!Array.isArray(args.v) || args.v.length > MAX_ARGUMENTS) {
    throw new RemoteComponentError("protocol", `Arguments must be an array of at most ${MAX_ARGUMENTS} items.`);
  }
  if (args.s?.some((path) => path.length === 0)) {
    throw new RemoteComponentError("protocol", "The path of an AbortSignal must start with an argument's index.");
  }
  return encode(await target(...(decode(args, { signal }) as unknown[])), "result").wire;
}

// Tells the host of the page's problems, those from before the handshake included. The host writes their messages.

import { listenForProblems, type Problem } from "../common/problems.ts";
import { toWireError } from "../protocol/errors.ts";
import { ERROR } from "../protocol/messages.ts";
import { isHostFont } from "./fonts.ts";
import type { Connection } from "./overlays.ts";

const MAX_IN_A_SECOND = 50;

/** Returns a function that reports an error of the runtime's own. */
export function reportProblems(connection: Promise<Connection>): (thrown: unknown) => void {
  let recent = 0;
  async function report(problem: Problem | undefined, thrown: unknown): Promise<void> {
    if (recent === MAX_IN_A_SECOND || (problem?.directive === "font-src" && isHostFont(problem.url ?? ""))) return;
    recent++;
    (await connection).channel.notify(ERROR, { error: toWireError(thrown ?? problem?.message), problem });
    setTimeout(() => recent--, 1000);
  }
  listenForProblems(window, report);
  return (thrown) => report(undefined, thrown);
}

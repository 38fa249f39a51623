// The check of a problem that an untrusted page has posted. It has a file of its own to stay out of the runtime's bundle.

import { finite, object, oneOf, optional, type Shape, string } from "../rpc/shape.ts";
import type { Problem } from "./problems.ts";

export const isProblem: Shape<Problem> = object({
  kind: oneOf("uncaught", "failed", "blocked"),
  message: string,
  file: optional(string),
  line: optional(finite),
  column: optional(finite),
  url: optional(string),
  directive: optional(string),
});

// An enclosure is a document that a host makes around a frame. It inherits the host's Content Security Policy, and can
// add to it.

/** The style of the frame inside it. */
export const FILL = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";

/** Returns the policy, as a report of a violation will name it. */
export function addPolicy(page: Document, content: string): string {
  page.head.append(Object.assign(page.createElement("meta"), { httpEquiv: "Content-Security-Policy", content }));
  return content;
}

/** The nonce that lets a script run under the host's policy, or "". */
export function hostNonce(): string {
  return document.querySelector<HTMLScriptElement>("script[nonce]")?.nonce ?? "";
}

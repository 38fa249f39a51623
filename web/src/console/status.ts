// A widget's status as the approver sees it, and which of its versions plays which part.
import type { Permission, Version, Widget } from "./types.ts";

export type Status =
  "Running" | "Waiting" | "Changed" | "Disabled" | "Declined" | "Revoked" | "Invalid" | "Not approved";

export function statusOf(widget: Widget): Status {
  if (widget.state === "disabled") return "Disabled";
  if (widget.running) return "Running";
  if (widget.state === "invalid") return "Invalid";
  if (widget.revoked && !isAwaitingReview(widget)) return "Revoked";
  if (widget.declined && !widget.waiting) return "Declined";
  if (widget.state === "changed") return "Changed";
  return widget.waiting ? "Waiting" : "Not approved";
}

/** A revoked version can be approved again, but is not counted as waiting. */
export const isAwaitingReview = (widget: Widget): widget is Widget & { waiting: Version } =>
  widget.waiting !== null && !isSameVersion(widget.waiting, widget.revoked);

export const approvedVersion = (widget: Widget): Version | undefined => widget.running ?? widget.stopped;

/** A declined upload is gone, but a declined folder can be approved after all. */
export const approvableVersion = (widget: Widget): Version | undefined =>
  widget.waiting ?? (widget.source === "root" ? widget.declined : undefined);

export const mainVersion = (widget: Widget): Version | undefined =>
  approvedVersion(widget) ?? widget.waiting ?? widget.revoked ?? widget.declined;

export function isSameVersion(a: Version | null | undefined, b: Version | null | undefined): boolean {
  return a?.hash === b?.hash && a?.signature.fingerprint === b?.signature.fingerprint;
}

export const addedPermissions = (from: Version | undefined, to: Version): Permission[] =>
  to.permissions.filter(({ name }) => !from?.permissions.some((granted) => granted.name === name));

/** A folder in the root can have any name, but only one with an id has a page. */
export const hasValidId = ({ id }: Widget): boolean => id.length <= 64 && /^[a-z0-9-]+\.[a-z0-9-]+$/.test(id);

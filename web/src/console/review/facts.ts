// What a version is, who signed it, and what it may do.
import { type Content, el, isolated, literal } from "../dom.ts";
import { count, size } from "../format.ts";
import { icon } from "../icons.ts";
import { section, tag } from "../parts.ts";
import type { Diff, Permission, Signature, Version } from "../types.ts";

const SIGNATURES: Record<Signature["state"], { tone: string; text: string }> = {
  signed: { tone: "good", text: "Signed by the publisher’s remembered key" },
  signed_new: { tone: "neutral", text: "Signed by a key that is not remembered yet" },
  unsigned: { tone: "neutral", text: "Not signed, so anyone could have made it" },
  key_changed: { tone: "danger", text: "Not signed by the publisher’s remembered key" },
};

const pair = (term: string, value: Content): Content => [el("dt", {}, term), el("dd", {}, value)];

function permissionRow({ name, text }: Permission, change?: "added" | "removed"): HTMLElement {
  return el(
    "li",
    { class: change },
    icon(change === "added" ? "plus" : change === "removed" ? "minus" : "dot"),
    el("div", {}, el("p", {}, isolated(text)), literal(name)),
    change === "added" && tag("attention", "New"),
    change === "removed" && tag("neutral", "Dropped"),
  );
}

function permissions(version: Version, diff: Diff | undefined): HTMLElement {
  // With nothing to compare with, marking every permission as new would say nothing.
  const { added = [], removed = [] } = diff?.from ? diff.permissions : {};
  const isNew = new Set(added.map(({ name }) => name));
  const rows = [
    ...added.map((permission) => permissionRow(permission, "added")),
    ...version.permissions.filter(({ name }) => !isNew.has(name)).map((permission) => permissionRow(permission)),
    ...removed.map((permission) => permissionRow(permission, "removed")),
  ];
  return section(
    "",
    "Permissions",
    version.kind === "trusted"
      ? el("p", { class: "danger" }, "Full access: no list of permissions limits it.")
      : version.permissions.length === 0 && el("p", {}, "It asks for none, and runs in a sandbox."),
    rows.length > 0 && el("ul", { class: "permissions" }, rows),
  );
}

function signature({ state, fingerprint, remembered }: Signature, isUndecided: boolean): HTMLElement {
  const { tone, text } = SIGNATURES[state];
  const print = (key: string): HTMLElement => el("code", { class: "fingerprint" }, key);
  return section(
    "",
    "Signature",
    el(
      "p",
      { class: `verdict ${tone}` },
      icon(state === "signed" ? "check" : state === "signed_new" ? "key" : "alert"),
      text,
    ),
    remembered
      ? el(
          "dl",
          {},
          pair("This version", fingerprint ? print(fingerprint) : "Not signed"),
          pair("Remembered", remembered.map(print)),
        )
      : fingerprint && print(fingerprint),
    state === "signed_new" &&
      isUndecided &&
      el("p", { class: "hint" }, "Approving pins this key. Check it with the publisher first."),
  );
}

function contributions(title: string, texts: string[] | undefined): Content {
  const items = texts?.map((text) => el("li", {}, isolated(text)));
  return items && section("", title, el("ul", { class: "chips" }, items));
}

export function facts(version: Version, diff: Diff | undefined): HTMLElement {
  return el(
    "div",
    { class: "facts" },
    permissions(version, diff),
    signature(version.signature, diff !== undefined),
    contributions("Commands", version.commands),
    contributions("Status items", version.status_items),
    section(
      "",
      "Package",
      el(
        "dl",
        {},
        pair("Contents", `${count(version.files, "file")}, ${size(version.bytes)}`),
        version.homepage && pair("Homepage", literal(version.homepage)),
        pair("Hash", el("code", { class: "hash" }, version.hash)),
      ),
    ),
  );
}

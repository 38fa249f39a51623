import { type Content, el, literal } from "../dom.ts";
import { number } from "../format.ts";
import { section, tag } from "../parts.ts";
import type { Diff } from "../types.ts";

/** The addresses are text and never links, since nobody has approved them. */
export function newAddresses({ from, new_addresses, unlisted_addresses }: Diff): Content {
  const title = from ? "New web addresses" : "Web addresses";
  const items = new_addresses.map(({ address, path, new_host }) =>
    el(
      "li",
      {},
      literal(address),
      from && new_host && tag("attention", "New host"),
      el("span", { class: "hint" }, "in ", literal(path)),
    ),
  );
  return (
    items.length > 0 &&
    section(
      "addresses",
      title,
      el("ul", {}, items),
      unlisted_addresses !== undefined &&
        el("p", { class: "attention" }, `${number(unlisted_addresses)} more are not listed.`),
      el("p", { class: "hint" }, "These are the ones that are written out. Code can also put an address together."),
    )
  );
}

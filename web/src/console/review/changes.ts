// The files that differ from the last approved version.
import { api, downloadAddress, isOutdated } from "../api.ts";
import { button } from "../button.ts";
import { type Content, el, fill, forScreenReaders, literal } from "../dom.ts";
import { count, number, size } from "../format.ts";
import { icon } from "../icons.ts";
import { tag } from "../parts.ts";
import { isSameVersion } from "../status.ts";
import type { Diff, FileChange } from "../types.ts";
import { newAddresses } from "./addresses.ts";
import { lines } from "./lines.ts";
import { pieces } from "./pieces.ts";
import { rowsOf, tally } from "./unified.ts";

// The first files start open, up to these limits.
const OPEN_FILES = 12;
const OPEN_CHARACTERS = 40_000;

/** Fills in a file that was left out, unless the widget has changed. */
type LoadFile = (file: FileChange) => Promise<boolean>;

const note = (...content: Content[]): HTMLElement => el("p", { class: "file-note" }, content);

function sizes({ status, old_size, new_size }: FileChange): string {
  return status === "edited" ? `${size(old_size)} before, ${size(new_size)} now` : size(old_size + new_size);
}

/** A renamed file is shown once, under its new name. */
const listed = (diff: Diff): FileChange[] => diff.files.filter((file) => !file.renamed_to);

export const countUnshown = (diff: Diff): number =>
  listed(diff).filter((file) => file.omitted && !file.diff && !file.pieces).length;

function measure(file: FileChange): Content {
  if (file.pieces) return file.pieces.edits.length > 0 && count(file.pieces.edits.length, "edit");
  if (!file.diff) return file.omitted && tag("attention", file.omitted === "binary" ? "Binary" : "Not shown");
  const { added, removed } = tally(file.diff);
  return [
    added > 0 && el("span", { class: "good" }, `+${number(added)}`, forScreenReaders(" lines")),
    removed > 0 && el("span", { class: "danger" }, `−${number(removed)}`, forScreenReaders(" lines")),
  ];
}

/** `loadAlone` is absent once the file has been asked for alone. */
function contents(file: FileChange, download: Content, loadAlone?: () => Promise<void>): Content {
  if (file.pieces) return pieces(file.path, file.pieces);
  switch (file.omitted) {
    case "binary":
      return note(`This is a binary file (${sizes(file)}), so it has no lines to show.`, download);
    case "secret":
      return note("This file may hold secrets, so it is neither shown nor served.");
    case "large":
      return loadAlone
        ? note(
            `This file (${sizes(file)}) was left out for its size.`,
            button("Load it", loadAlone, { tone: "quiet", label: `Load ${file.path}` }),
            download,
          )
        : note(`This file (${sizes(file)}) is too large to compare here.`, download);
    case "unknown":
      return [
        note(`The approved copy of this file is not available${file.diff ? ", so the new one is shown whole" : ""}.`),
        file.diff && lines(file.path, rowsOf(file.diff)),
      ];
    default:
      return file.diff ? lines(file.path, rowsOf(file.diff)) : note("This file is empty.");
  }
}

function downloadLink({ id, to }: Diff, file: FileChange): Content {
  const attributes = { class: "button quiet", href: downloadAddress(id, to), download: true };
  return file.status !== "removed" && el("a", attributes, "Download this version");
}

function fileChange(diff: Diff, file: FileChange, startsOpen: boolean, load: LoadFile): HTMLElement {
  const extent = el("span", { class: "extent" }, measure(file));
  const summary = el(
    "summary",
    {},
    icon("chevron"),
    literal(file.path),
    el("span", { class: "hint" }, file.renamed_from ? "renamed" : file.status),
    extent,
  );
  const body = el("div");
  const oldName = file.renamed_from && note("It takes the place of ", literal(file.renamed_from));
  const details = el("details", { class: "file", open: startsOpen }, summary, oldName, body);

  async function loadAlone(): Promise<void> {
    if (!(await load(file))) return;
    fill(extent, measure(file));
    fill(body, contents(file, downloadLink(diff, file)));
    summary.focus();
  }

  function drawOnce(): void {
    if (details.open && !body.hasChildNodes()) fill(body, contents(file, downloadLink(diff, file), loadAlone));
  }
  details.addEventListener("toggle", drawOnce);
  drawOnce();
  return details;
}

function overview(diff: Diff): Content {
  const { from, to, files } = diff;
  if (!from) return "No approved version is on record to compare with, so every file is new.";
  if (files.length > 0) {
    return [`${count(listed(diff).length, "file")} changed since `, literal(from.version), " was approved."];
  }
  return isSameVersion(from, to)
    ? "These are the very files that were last approved."
    : "The files are the ones last approved. Only the signer differs.";
}

export function changes(diff: Diff, onFileLoaded: () => void, onOutdated: () => void): HTMLElement {
  const load: LoadFile = async (file) => {
    const alone = await api.diff(diff.id, file.path).catch((error: unknown) => {
      if (!isOutdated(error)) throw error;
    });
    if (!alone || !isSameVersion(alone.to, diff.to) || !isSameVersion(alone.from, diff.from)) {
      onOutdated();
      return false;
    }
    Object.assign(file, { omitted: undefined }, alone.files[0]);
    onFileLoaded();
    return true;
  };
  let characters = 0;
  const files = listed(diff).map((file, index) => {
    const startsOpen = index < OPEN_FILES && characters < OPEN_CHARACTERS;
    characters += JSON.stringify(file.pieces ?? file.diff ?? "").length;
    return fileChange(diff, file, startsOpen, load);
  });
  const title = diff.from ? "Changes" : "Files";
  return el(
    "section",
    { class: "changes", "aria-label": title },
    newAddresses(diff),
    el("h2", { class: "label" }, title),
    el("p", {}, overview(diff)),
    files,
  );
}

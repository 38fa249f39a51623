// The files that differ from the last approved version.
import { api, isOutdated } from "../api.ts";
import { button } from "../button.ts";
import { type Content, el, fill, forScreenReaders, literal } from "../dom.ts";
import { count, number, size } from "../format.ts";
import { icon } from "../icons.ts";
import { tag } from "../parts.ts";
import { isSameVersion } from "../standing.ts";
import type { Diff, FileChange } from "../types.ts";
import { lines } from "./lines.ts";
import { tally } from "./unified.ts";

// Files start open until this much is.
const OPEN_FILES = 12;
const OPEN_CHARACTERS = 40_000;

type LoadFile = (path: string) => Promise<FileChange | undefined>;

const note = (...content: Content[]): HTMLElement => el("p", { class: "file-note" }, content);

function sizes({ status, old_size, new_size }: FileChange): string {
  return status === "edited" ? `${size(old_size)} before, ${size(new_size)} now` : size(old_size + new_size);
}

function measure(file: FileChange): Content {
  if (!file.diff) return file.omitted && tag("attention", file.omitted === "binary" ? "Binary" : "Not shown");
  const { added, removed } = tally(file.diff);
  return [
    added > 0 && el("span", { class: "good" }, `+${number(added)}`, forScreenReaders(" lines")),
    removed > 0 && el("span", { class: "danger" }, `−${number(removed)}`, forScreenReaders(" lines")),
  ];
}

/** `loadAlone` is absent once the file has been asked for alone. */
function contents(file: FileChange, loadAlone?: () => Promise<void>): Content {
  switch (file.omitted) {
    case "binary":
      return note(`This is a binary file (${sizes(file)}), so it has no lines to show.`);
    case "secret":
      return note("This file may hold secrets, so it is neither shown nor served.");
    case "large":
      return loadAlone
        ? note(
            `This file (${sizes(file)}) was left out for its size.`,
            button("Load it", loadAlone, { tone: "quiet", label: `Load ${file.path}` }),
          )
        : note(`This file (${sizes(file)}) is too large to compare here. Read it in the package.`);
    case "unknown":
      return [
        note(`The approved copy of this file is not available${file.diff ? ", so the new one is shown whole" : ""}.`),
        file.diff && lines(file.path, file.diff),
      ];
    default:
      return file.diff ? lines(file.path, file.diff) : note("This file is empty.");
  }
}

function fileChange(file: FileChange, startsOpen: boolean, load: LoadFile): HTMLElement {
  const extent = el("span", { class: "extent" }, measure(file));
  const summary = el(
    "summary",
    {},
    icon("chevron"),
    literal(file.path),
    el("span", { class: "hint" }, file.status),
    extent,
  );
  const body = el("div");
  const details = el("details", { class: "file", open: startsOpen }, summary, body);

  async function loadAlone(): Promise<void> {
    const loaded = await load(file.path);
    if (!loaded) return;
    fill(extent, measure(loaded));
    fill(body, contents(loaded));
    summary.focus();
  }

  function drawOnce(): void {
    if (details.open && !body.hasChildNodes()) fill(body, contents(file, loadAlone));
  }
  details.addEventListener("toggle", drawOnce);
  drawOnce();
  return details;
}

function overview({ from, to, files }: Diff): Content {
  if (!from) return "No approved version is on record to compare with, so every file is shown whole.";
  if (files.length > 0) {
    const unshown = files.filter((file) => file.omitted && !file.diff).length;
    return [
      `${count(files.length, "file")} changed since `,
      literal(from.version),
      " was approved",
      unshown > 0 ? `; ${number(unshown)} not shown.` : ".",
    ];
  }
  return isSameVersion(from, to)
    ? "These are the very files that were last approved."
    : "The files are the ones last approved. Only the signer differs.";
}

export function changes(diff: Diff, onOutdated: () => void): HTMLElement {
  const load: LoadFile = async (path) => {
    const alone = await api.diff(diff.id, path).catch((error: unknown) => {
      if (!isOutdated(error)) throw error;
    });
    if (alone && isSameVersion(alone.to, diff.to) && isSameVersion(alone.from, diff.from)) return alone.files[0];
    onOutdated();
    return undefined;
  };
  let characters = 0;
  const files = diff.files.map((file, index) => {
    const startsOpen = index < OPEN_FILES && characters < OPEN_CHARACTERS;
    characters += file.diff?.length ?? 0;
    return fileChange(file, startsOpen, load);
  });
  const title = diff.from ? "Changes" : "Files";
  return el(
    "section",
    { class: "changes", "aria-label": title },
    el("h2", { class: "label" }, title),
    el("p", {}, overview(diff)),
    files,
  );
}

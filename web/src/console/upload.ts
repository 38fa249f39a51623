import { api } from "./api.ts";
import { button } from "./button.ts";
import { type Content, el } from "./dom.ts";
import { icon } from "./icons.ts";
import type { Install, Source } from "./install.ts";

const MAX_ZIP_MIB = 64;

function sourceOf(file: File): Source {
  return {
    name: file.name,
    async send(replaces) {
      // The server would refuse it while it is still being sent, and a browser reports that as a lost connection.
      if (file.size > MAX_ZIP_MIB * 2 ** 20)
        throw new Error(`the zip is over ${MAX_ZIP_MIB} MiB; leave some files out`);
      return api.upload(file, replaces);
    },
  };
}

function dropZone(receive: (files: File[]) => void, signal: AbortSignal): HTMLElement {
  const zone = el("div", { class: "drop-zone", hidden: true }, el("p", {}, icon("upload"), "Drop a widget’s zip"));
  const onFiles = (type: "dragover" | "dragleave" | "drop", listener: (event: DragEvent) => void): void => {
    const filtered = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      listener(event);
    };
    addEventListener(type, filtered, { signal });
  };
  onFiles("dragover", () => zone.removeAttribute("hidden"));
  onFiles("dragleave", ({ relatedTarget }) => {
    if (!relatedTarget) zone.hidden = true;
  });
  onFiles("drop", ({ dataTransfer }) => {
    zone.hidden = true;
    receive([...(dataTransfer?.files ?? [])]);
  });
  return zone;
}

/** The upload button, and a drop target that covers the window until `signal` aborts. */
export function uploadControls(install: Install, signal: AbortSignal): Content {
  const picker = el("input", { type: "file", accept: ".zip,application/zip", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    install([...(picker.files ?? [])].map(sourceOf));
    picker.value = ""; // so that the same file can be picked again
  });
  return [
    button([icon("upload"), el("span", { class: "wide-only" }, "Upload")], () => picker.click()),
    picker,
    dropZone((files) => install(files.map(sourceOf)), signal),
  ];
}

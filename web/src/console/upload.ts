import { api } from "./api.ts";
import { button } from "./button.ts";
import { type Content, el, isolated, literal } from "./dom.ts";
import { count, explain } from "./format.ts";
import { icon } from "./icons.ts";
import { announce, announceFailure, announceProgress } from "./notices.ts";
import type { Widget } from "./types.ts";
import { widgetAddress } from "./view.ts";

type Go = (address: string) => void;

async function uploadAll(files: File[], go: Go): Promise<void> {
  const uploaded: Widget[] = [];
  const failures: Content[] = [];
  for (const file of files) {
    announceProgress("Uploading ", literal(file.name), "…");
    try {
      uploaded.push(await api.upload(file));
    } catch (error) {
      failures.push([literal(file.name), " was not installed. ", isolated(explain(error)), " "]);
    }
  }
  const [first, second] = uploaded;
  if (first) go(second ? "#/" : widgetAddress(first.id));
  if (failures.length > 0) announceFailure(failures);
  else if (second) announce(`Uploaded ${count(uploaded.length, "package")}.`);
  else if (first)
    announce(literal(first.id), first.waiting ? " is uploaded." : " is already approved in this version.");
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
export function uploadControls(go: Go, signal: AbortSignal): Content {
  const picker = el("input", { type: "file", accept: ".zip,application/zip", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    uploadAll([...(picker.files ?? [])], go);
    picker.value = ""; // so that the same file can be picked again
  });
  return [
    button([icon("upload"), el("span", { class: "wide-only" }, "Upload")], () => picker.click()),
    picker,
    dropZone((files) => uploadAll(files, go), signal),
  ];
}

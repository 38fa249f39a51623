const PATHS = {
  alert: "M8 2.2 14.3 13.3H1.7ZM8 6.5v3M8 11.4v.1",
  check: "m3 8.5 3.3 3.3L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8M12 4l-8 8",
  dot: "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2",
  external: "M5 11l6.5-6.5M6 4.5h5.5V10",
  key: "M5.5 7.5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M7.7 8.3 13.5 2.5M11.3 4.7l2 2",
  minus: "M3.5 8h9",
  plus: "M3.5 8h9M8 3.5v9",
  upload: "M8 10.5v-8M4.8 5.5 8 2.3l3.2 3.2M2.5 10.5v3h11v-3",
};

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

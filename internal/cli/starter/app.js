// A sandboxed widget has no network, cookies or localStorage, and loads only
// the files of its own package.
const output = document.querySelector("output");

document.querySelector("button").addEventListener("click", () => {
  output.value = Number(output.value) + 1;
});

import { defineConfig } from "vite";

export default defineConfig({
  // A widget is served from a folder, unless its host has own_origins. Relative addresses work in both.
  base: "./",
});

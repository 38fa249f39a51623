import { defineConfig } from "vite";

/** A widget needs a host, so Vite's own address shows little. */
const namesTheHost = {
  name: "caddy-widgets",
  configureServer(server) {
    const { printUrls, config } = server;
    server.printUrls = () => {
      printUrls();
      config.logger.info(`\n  To see the widget, run: caddy widgets dev ${server.resolvedUrls.local[0]}\n`);
    };
  },
};

export default defineConfig({
  // A widget is served from a folder, unless its host has own_origins. Relative addresses work in both.
  base: "./",
  plugins: [namesTheHost],
});

import { readFileSync } from "node:fs";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = process.env.TRADEWIND_URL ?? "http://localhost:8080";

export default defineConfig({
  // Relative to the <base> of index.html, which the server sets to its path prefix.
  base: "./",
  plugins: [
    react(),
    {
      // The bundler's own list leaves out what styles and workers import.
      name: "more-licenses",
      generateBundle() {
        const source = ["@fontsource-variable/inter", "@dagrejs/dagre", "@dagrejs/graphlib"]
          .map((name) => `## ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`)
          .join("\n\n");
        this.emitFile({ type: "asset", fileName: "static/more-licenses.md", source });
      },
    },
  ],
  build: {
    outDir: "../src/tradewind/api/static",
    emptyOutDir: true,
    // Not "assets", which is a page.
    assetsDir: "static",
    // The content policy allows no data: addresses.
    assetsInlineLimit: 0,
    // The first with light-dark(), round() and popovers.
    target: ["chrome125", "firefox125", "safari17.5"],
    reportCompressedSize: false,
    // Of the libraries that are bundled.
    license: { fileName: "static/licenses.md" },
  },
  server: { proxy: Object.fromEntries(["/api/", "/ui/", "/auth/"].map((path) => [path, { target: server }])) },
});

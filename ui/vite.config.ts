import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = process.env.TRADEWIND_URL ?? "http://localhost:8080";

export default defineConfig({
  // Relative to the <base> of index.html, which the server sets to its path prefix.
  base: "./",
  plugins: [react()],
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
  },
  server: { proxy: Object.fromEntries(["/api/", "/ui/", "/auth/"].map((path) => [path, { target: server }])) },
});

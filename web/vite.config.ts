import { fileURLToPath } from "node:url";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const client = (file: string): string =>
  fileURLToPath(new URL(`../src/client/${file}`, import.meta.url));

export default defineConfig({
  plugins: [react()],
  resolve: {
    alias: {
      "stet/client": client("index.ts"),
      "stet/import": client("import.ts"),
      "stet/react": client("react.ts"),
    },
  },
  build: {
    // The Content-Security-Policy in public/_headers allows no font as a data: URL.
    assetsInlineLimit: 0,
    // React and the Markdown parser are both needed to draw a session, and come near the default.
    chunkSizeWarningLimit: 600,
  },
});

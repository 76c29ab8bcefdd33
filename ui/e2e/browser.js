import { execFileSync } from "node:child_process";

/** The machine's own Chromium, which asks no other host for anything. */
export const launchOptions = {
  executablePath:
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
};

/** A real `tradewind standalone` with the DAGs of ./dags, behind a path prefix. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";

export const PASSWORD = "correct horse battery";
const PROGRAM = join(import.meta.dirname, "../../.venv/bin/tradewind");

export class Server {
  readonly home = mkdtempSync(join(tmpdir(), "tradewind-ui-"));
  url = "";
  private process?: ChildProcess;
  private token = "";
  private env = {};

  constructor() {
    cpSync(join(import.meta.dirname, "dags"), join(this.home, "dags"), { recursive: true });
  }

  async start() {
    this.url = `http://127.0.0.1:${await freePort()}/flows`;
    this.env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(AIRFLOW|TRADEWIND)/.test(name))),
      TRADEWIND_HOME: this.home,
      TRADEWIND_ADMIN_PASSWORD: PASSWORD,
      TRADEWIND__API__PORT: new URL(this.url).port,
      TRADEWIND__API__BASE_URL: this.url,
      TRADEWIND__API__EXPOSE_CONFIG: "True",
      TRADEWIND__CORE__LOAD_EXAMPLES: "False",
      TRADEWIND__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False",
      TRADEWIND__CORE__TEST_CONNECTION: "Enabled",
    };
    this.process = spawn(PROGRAM, ["standalone"], {
      env: this.env,
      cwd: this.home,
      stdio: ["ignore", "ignore", "inherit"],
    });
    await expect(async () => {
      const login = { username: "admin", password: PASSWORD };
      this.token = (await this.call<{ access_token: string }>("POST", "/auth/token", login)).access_token;
    }).toPass({ timeout: 120_000, intervals: [200] });
  }

  async remove() {
    if (this.process?.kill("SIGTERM")) await once(this.process, "exit");
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  async call<Reply>(method: string, path: string, body?: unknown): Promise<Reply> {
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const reply = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path} answered ${reply.status}: ${text}`);
    return JSON.parse(text || "null") as Reply;
  }

  command(...args: string[]) {
    return execFileSync(PROGRAM, args, { env: this.env, encoding: "utf8" });
  }

  /** Waits until what is at a path has these fields. */
  async until(path: string, fields: Record<string, unknown>) {
    const check = async () => expect(await this.call("GET", path)).toMatchObject(fields);
    await expect(check).toPass({ timeout: 60_000, intervals: [100] });
  }

  /** Triggers a run, and waits for it to be in a state. */
  async run(dagId: string, runId: string, state?: string, conf = {}) {
    const dag = `/api/v2/dags/${dagId}`;
    await this.until(dag, { dag_id: dagId });
    await this.call("POST", `${dag}/dagRuns`, { dag_run_id: runId, logical_date: null, conf });
    if (state) await this.until(`${dag}/dagRuns/${runId}`, { state });
  }

  /** A file below the home, in one step. */
  write(path: string, text = "") {
    writeFileSync(join(this.home, "draft"), text);
    renameSync(join(this.home, "draft"), join(this.home, path));
  }
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

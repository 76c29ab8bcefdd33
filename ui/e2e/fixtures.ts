/** Every test fails on an error in the console, a dialog of a script's, or a request to another host. */
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { PASSWORD, Server } from "./server";

export { expect };

interface Fixtures {
  /** Who is logged in at first. */
  user: string | null;
  /** Requests that the test means to fail, as patterns for "STATUS ADDRESS". The browser logs those itself. */
  refusals: RegExp[];
  /** Goes to a path of the UI. */
  open: (path: string) => Promise<unknown>;
}

export const test = base.extend<Fixtures, { server: Server }>({
  server: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, provide) => {
      const server = new Server();
      try {
        await server.start();
        await server.call("POST", "/auth/users", { username: "vera", password: PASSWORD, roles: ["Viewer"] });
        for (const dag of ["release", "markup"]) await server.until(`/api/v2/dags/${dag}`, { is_paused: false });
        await provide(server);
      } finally {
        await server.remove();
      }
    },
    { scope: "worker", timeout: 180_000 },
  ],
  user: ["admin", { option: true }],
  // eslint-disable-next-line no-empty-pattern
  refusals: ({}, provide) => provide([]),
  async page({ page, server, user, refusals }, provide) {
    const problems: string[] = [];
    page.on("console", (message) => {
      if (message.type() === "error") problems.push(`${message.text()} ${message.location().url}`);
    });
    page.on("pageerror", (error) => problems.push(String(error)));
    page.on("dialog", (dialog) => problems.push(`a script opened a dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      if (!request.url().startsWith(`${server.url}/`)) problems.push(`a request for ${request.url()}`);
    });
    if (user) await page.request.post(`${server.url}/auth/login`, { data: { username: user, password: PASSWORD } });
    await provide(page);
    const isMeant = (text: string) =>
      text.startsWith("Failed to load resource") && refusals.some((each) => each.test(text));
    expect(problems.filter((text) => !isMeant(text))).toEqual([]);
  },
  open: ({ page, server }, provide) => provide((path) => page.goto(server.url + path)),
});

/** No serious or critical finding by axe in what is on screen, and in the dark theme none of contrast. */
export async function accessible(page: Page) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const findings = [];
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] });
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    for (const { id, impact, nodes } of violations)
      if (impact === "serious" || impact === "critical")
        findings.push(
          ...nodes
            .slice(0, 3)
            .map((node) => `${id} (${colorScheme}): ${node.html.slice(0, 200)} ${node.failureSummary}`),
        );
  }
  expect.soft(findings, page.url()).toEqual([]);
}

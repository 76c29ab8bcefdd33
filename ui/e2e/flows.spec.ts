/** What a person on call does. No test reloads a page to see a change. */
import type { Page } from "@playwright/test";
import { accessible, expect, test } from "./fixtures";
import { PASSWORD } from "./server";

const details = (page: Page) => page.getByRole("region", { name: "Details" });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
const preview = (page: Page) => page.getByRole("region", { name: "Preview" }).locator(".row");
const cell = (page: Page, name: string) =>
  page.getByRole("group", { name: "Grid of tasks" }).getByRole("link", { name });

test.describe("before a login", () => {
  test.use({ user: null });

  test("a link leads to its view once the password is right", async ({ page, open, refusals }) => {
    refusals.push(/status of 401/); // The wrong password, and what is still on its way at the logout.
    await open("/dags/daily/code");
    await page.getByLabel("Username").fill("admin");
    await page.getByLabel("Password").fill("wrong");
    await button(page, "Log in").click();
    await expect(page.getByRole("alert")).toContainText("password is wrong");
    await accessible(page);
    await page.getByLabel("Password").fill(PASSWORD);
    await page.keyboard.press("Enter");
    await expect(details(page)).toContainText('with DAG("daily"');
    await page.getByRole("button", { name: "Account: admin" }).click();
    await page.getByRole("menuitem", { name: "Log out" }).click();
    await expect(button(page, "Log in")).toBeVisible();
  });
});

test("trigger with params, and watch it finish", async ({ page, open, server, refusals }) => {
  refusals.push(/409.*\/dagRuns$/);
  await server.run("greet", "taken", "success");
  await open("/dags");
  await button(page, "Trigger greet").click();
  const form = page.getByRole("dialog");
  await form.getByLabel("name").fill("Ada");
  await form.getByLabel("times").fill("2");
  await form.getByText("Run options").click();
  await form.getByLabel("Run ID").fill("taken");
  await confirm(page, "Trigger");
  await expect(form.getByRole("alert")).toContainText("taken");
  await expect(form.getByLabel("name")).toHaveValue("Ada");
  await accessible(page);
  await form.getByLabel("Run ID").fill("by-hand:1+1");
  await confirm(page, "Trigger");

  await cell(page, "say: Running").click();
  await expect(page.getByRole("log")).toContainText("Hello Ada! Hello Ada!");
  await expect(page.getByRole("log")).not.toContainText("Goodbye");
  server.write("go_on");
  await expect(cell(page, "say: Success by-hand:1+1")).toBeVisible();
  await expect(page.getByRole("log")).toContainText("Goodbye");

  const xcom = `/api/v2/dags/greet/dagRuns/taken/taskInstances/say/xcomEntries/return_value`;
  await page.goto((await server.call<{ value: string }>("GET", xcom)).value); // Its ti.log_url.
  await expect(page.getByRole("log")).toContainText("Hello world!");
});

test("go from Home to the failing line, and rerun from there", async ({ page, open, server }) => {
  await open("/");
  await server.run("nightly", "bad", "failed");
  const failure = page.getByRole("link", { name: /nightly › load/ });
  await expect(failure).toContainText("the warehouse refused the connection");
  await accessible(page);
  await failure.click();
  const log = page.getByRole("log");
  await expect(log.getByText("ConnectionError: the warehouse refused the connection").first()).toBeInViewport();
  await page.getByLabel("Search the log").fill("batch 1234");
  await expect(log.locator("[data-offset]")).toHaveText([/Loaded batch 1234$/]);
  await accessible(page);

  server.write("mended_bad");
  await button(page, "Clear").click();
  await expect(preview(page)).toHaveText([/load/]);
  await accessible(page);
  await confirm(page, "Clear and rerun");
  await expect(cell(page, "load: Success bad")).toBeVisible();
  await expect(details(page)).toContainText("Try 2");
  await page.getByRole("link", { name: "Home" }).click();
  await expect(page.getByRole("heading", { name: "Health" })).toBeVisible();
  await expect(failure).toHaveCount(0);
});

test("backfill after a dry run, and see it in the calendar", async ({ page, open }) => {
  await open("/dags/daily");
  await button(page, "Backfill").click();
  await page.getByLabel("From", { exact: true }).fill("2024-01-03T00:00");
  await page.getByLabel("To", { exact: true }).fill("2024-01-07T00:00");
  await expect(preview(page)).toHaveText([3, 4, 5, 6, 7].map((day) => `2024-01-0${day} 00:00:00`));
  await accessible(page);
  await confirm(page, "Start backfill");
  await expect(details(page)).toContainText("5 of 5 done");
  await expect(cell(page, "count: Success")).toHaveCount(5);
  await open("/dags/daily/calendar?day=2024-01");
  await expect(page.getByRole("group", { name: "Days" }).getByRole("img", { name: "Success" })).toHaveCount(5);
});

test("approve", async ({ page, open, server }) => {
  await server.run("release", "asks");
  await open("/");
  await page.getByRole("link", { name: "Publish the figures?" }).click();
  await expect(button(page, "Reject")).toBeVisible();
  await accessible(page);
  await button(page, "Approve").click();
  await expect(cell(page, "publish: Success asks")).toBeVisible();
  await expect(details(page)).toContainText("answered by admin");
});

test("break a spec, repair it, and compare its versions", async ({ page, open, server }) => {
  const spec = (command: string, needs: string) =>
    server.write(
      "dags/export.dag.yaml",
      `tasks:\n  - {id: dump, bash: ${command}}\n  - {id: send, bash: "true", needs: [${needs}]}\n`,
    );
  spec("echo one", "dump");
  await server.run("export", "first", "success");
  await open("/");
  await expect(page.getByRole("heading", { name: "Health" })).toBeVisible();
  spec("echo one", "dupm");
  await expect(page.getByText(/export\.dag\.yaml:3.*dupm/s)).toBeVisible();
  spec("echo two", "dump");
  await expect(page.getByRole("heading", { name: "Broken files" })).toHaveCount(0);

  await open("/dags/export/runs/first/code");
  await expect(details(page)).toContainText("echo one");
  await page.getByLabel("Compare with").selectOption("2");
  const changes = page.getByRole("group", { name: "Changes from v1 to v2" });
  await expect(changes.locator("[data-tone=bad]")).toContainText("echo one");
  await expect(changes.locator("[data-tone=good]")).toContainText("echo two");
  await accessible(page);
});

test("what happened while the stream was down is shown once it is back", async ({ page, open, server, refusals }) => {
  refusals.push(/ERR_FAILED.*\/ui\/events$/);
  await server.run("greet", "before", "success");
  await page.route("**/ui/events", (route) => route.abort());
  await open("/dags/greet");
  await expect(cell(page, "say: Success before")).toBeVisible();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await server.run("greet", "meanwhile", "success");
  await page.unroute("**/ui/events");
  await expect(cell(page, "say: Success meanwhile")).toBeVisible();
  await expect(page.getByText("Reconnecting")).toHaveCount(0);
});

test.describe("a Viewer", () => {
  test.use({ user: "vera" });

  test("is offered no change, and is refused one", async ({ page, open, server }) => {
    await server.run("greet", "seen", "success");
    await open("/dags/greet/runs/seen/tasks/say");
    await expect(page.getByRole("log")).toContainText("Hello world!");
    await expect(page.getByRole("button", { name: /^(Trigger|Clear|Mark)$/ })).toHaveCount(0);
    await expect(page.locator("[role=switch]:enabled")).toHaveCount(0);
    const attempt = await page.request.post(`${server.url}/api/v2/dags/greet/dagRuns`, {
      data: { logical_date: null },
    });
    expect(attempt.status()).toBe(403);
    await open("/admin/connections");
    await expect(page.getByText("Not allowed")).toBeVisible();
    await expect(page.getByRole("navigation", { name: "Admin" }).getByRole("link")).toHaveText([
      "Pools",
      "API keys",
      "Audit log",
    ]);
  });
});

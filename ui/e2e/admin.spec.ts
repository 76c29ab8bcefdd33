import type { Page } from "@playwright/test";
import { accessible, expect, test } from "./fixtures";
import { PASSWORD } from "./server";

/** Opens a form, fills it in and sends it. */
async function submit(page: Page, opener: string, fields: Record<string, string>, verb = "Save") {
  await page.getByRole("button", { name: opener }).click();
  const form = page.getByRole("dialog");
  for (const [label, text] of Object.entries(fields)) await form.getByLabel(label, { exact: true }).fill(text);
  await form.getByRole("button", { name: verb, exact: true }).click();
}

test("a Connection is tried, and keeps the secrets that an edit leaves alone", async ({ page, open, server }) => {
  await open("/admin/connections");
  const extra = JSON.stringify({ path: server.home, token: "s3cret-token" });
  await submit(page, "Add Connection", { Id: "files", Type: "fs", Password: "s3cret-word", "Extra as JSON": extra });
  await submit(page, "Edit files", { Description: "The home" });
  await expect(page.getByRole("row", { name: "files" })).toContainText("The home");
  await submit(page, "Edit files", {}, "Test");
  await expect(page.getByRole("dialog").locator("[data-tone=good]")).toBeVisible();
  await expect(page.getByRole("dialog")).not.toContainText("s3cret");
  await accessible(page);
  expect(server.command("connections", "get", "files", "-o", "json")).toMatch(/s3cret-word.*s3cret-token/s);
  await page.keyboard.press("Escape");
  await submit(page, "Delete files", {}, "Delete");
  await expect(page.getByText("No Connections yet")).toBeVisible();
});

test("a provider's fields are keys of the extra", async ({ page, open, server }) => {
  const field = (name: string, type: string) => ({
    name,
    label: `The ${name}`,
    description: null,
    schema: { type: [type, "null"] },
  });
  const fields = [field("account", "string"), field("timeout", "integer"), field("insecure", "boolean")];
  const type = {
    conn_type: "snow",
    name: "Snow",
    hidden: ["port"],
    labels: { schema: "Database" },
    placeholders: {},
    fields,
  };
  await page.route("**/ui/connectionTypes", (route) => route.fulfill({ json: [type] }));
  await server.call("POST", "/api/v2/connections", {
    connection_id: "snow",
    conn_type: "snow",
    extra: '{"id": 12345678901234567891}',
  });
  await open("/admin/connections");
  await submit(page, "Edit snow", { Database: "sales", "The account": "acme", "The timeout": "30" });
  await expect(page.getByRole("dialog")).toHaveCount(0);
  const stored = await server.call<{ schema: string; extra: string }>("GET", "/api/v2/connections/snow");
  await server.call("DELETE", "/api/v2/connections/snow");
  expect([stored.schema, stored.extra.replace(/\s/g, "")]).toEqual([
    "sales",
    '{"id":12345678901234567891,"account":"acme","timeout":30}',
  ]);
});

test("Variables, pools, users and keys are changed, and the audit log tells", async ({ page, open, server }) => {
  const go = (name: string) => page.getByRole("navigation", { name: "Admin" }).getByRole("link", { name }).click();
  await open("/admin/variables");
  await submit(page, "Add Variable", { Key: "sales/region", Value: "north" });
  await submit(page, "Edit sales/region", { Value: "south" });
  await expect(page.getByRole("row", { name: "sales/region" })).toContainText("south");
  await go("Pools");
  await submit(page, "Edit default_pool", { Slots: "64" });
  await submit(page, "Add pool", { Name: "gpu", Slots: "2" });
  await expect(page.getByRole("row", { name: /0 of (64|2)/ })).toHaveCount(2);
  await accessible(page);
  await go("Users");
  await submit(page, "Add user", { Username: "omar", Password: PASSWORD, "Other roles": "finance" });
  await expect(page.getByRole("row", { name: "omar" })).toContainText("finance");
  await go("API keys");
  await submit(page, "Add API key", { Name: "deploy", User: "omar" }, "Create");
  const headers = { authorization: `Bearer ${await page.getByRole("dialog").locator("pre").textContent()}` };
  const whoAmI = () => fetch(`${server.url}/auth/me`, { headers });
  expect(await (await whoAmI()).json()).toMatchObject({ username: "omar", role: "Viewer" });
  await page.keyboard.press("Escape");
  await submit(page, "Revoke deploy", {}, "Revoke");
  await expect(page.getByText("No API keys yet")).toBeVisible();
  expect((await whoAmI()).status).toBe(401);
  await go("Audit log");
  await expect(page.getByRole("row", { name: "set_pool" }).first()).toContainText("gpu");
  await accessible(page);
  await go("Settings");
  await expect(page.getByRole("row", { name: "base_url" })).toContainText(server.url);
});

test("an asset shows what its consumer waits for, until an event is posted", async ({ page, open, server }) => {
  server.write("mended_good");
  await server.run("nightly", "good", "success");
  await open("/assets?view=consumers");
  await expect(page.getByRole("row", { name: "revenue" })).toContainText("Waits for rates");
  await page.getByRole("button", { name: "List" }).click();
  await page.getByRole("link", { name: "rates" }).click();
  await expect(page.getByRole("group", { name: "Asset graph" })).toContainText("Waits for rates");
  await accessible(page);
  await submit(page, "Post an event", { Extra: '{"source": "ecb"}' }, "Post");
  await expect(page.getByRole("row", { name: "ecb" }).getByRole("link", { name: "Success revenue" })).toBeVisible();
  await expect(page.getByRole("group", { name: "Asset graph" })).toContainText("Waits for orders and rates");
});

import { accessible, expect, test } from "./fixtures";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=injected>";

test("markup stays text, wherever it comes from", async ({ page, open, server }) => {
  const [run, api] = ["/dags/markup/runs/r", "/api/v2/dags/markup/dagRuns/r"];
  await server.run("markup", "r", undefined, { text: MARKUP });
  await server.until(`${api}/taskInstances/fail`, { state: "failed" });
  await server.until(`${api}/taskInstances/group.ask`, { state: "awaiting_input" });
  await server.call("PATCH", api, { note: MARKUP });
  await server.call("PATCH", `${api}/taskInstances/speak`, { note: MARKUP });
  await server.call("POST", "/api/v2/variables", { key: "markup", value: MARKUP, description: MARKUP });
  // Each path, and the part of its page that must show the markup.
  const places = [
    ["/", "a[href$='/tasks/fail']"],
    ["/dags", "[role=list]"],
    ["/dags/markup/docs", ".prose"],
    ["/dags/markup/code", ".source"],
    [`${run}?view=graph`, ".flow"],
    [run, ".panel-view"],
    [`${run}/tasks/speak`, "[role=log]"],
    [`${run}/tasks/speak/details`, ".panel-view"],
    [`${run}/tasks/speak/xcom`, ".panel-view"],
    [`${run}/tasks/group.ask`, ".question .prose"],
    ["/assets", "table"],
    ["/admin/variables", "table"],
  ] as const;
  const injected = page.locator(
    "#injected, img[src=x], img[src^=http]:not([src*='/static/']), body script, a[href^='javascript']",
  );
  for (const [path, part] of places) {
    await open(path);
    await expect(page.locator(part), path).toContainText(MARKUP);
    await expect(injected, path).toHaveCount(0);
  }
  await open("/dags/markup");
  await page.getByRole("button", { name: "Trigger", exact: true }).click();
  await expect(page.getByRole("dialog").getByRole("textbox", { name: MARKUP })).toHaveValue(MARKUP);
  await expect(injected).toHaveCount(0);
});

test("the content policy stops a script that does get into the page", async ({ page, open }) => {
  await open("/");
  await expect(page.getByRole("heading", { name: "Home" })).toBeVisible();
  page.removeAllListeners("console");
  const stopped = await page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        document.body.append(Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }));
      }),
  );
  expect([stopped, await page.title()]).toEqual(["script-src-elem", "Home · Tradewind"]);
});

test("each view has an address, and is accessible", async ({ page, open, server }) => {
  server.write("mended_tour");
  await server.run("nightly", "tour", "success");
  const run = "/dags/nightly/runs/tour";
  const views = {
    "/dags?search=night": "sales",
    "/dags/nightly/runs?view=graph": "transform",
    "/dags/nightly/durations": "Median",
    "/dags/nightly/docs": "into the warehouse",
    "/dags/close/calendar?day=2024-01-01": "No run on 1 January: XNYS is closed",
    [`${run}/gantt`]: "extract",
    [`${run}/tasks/transform.clean`]: "Map indexes",
    [`${run}/tasks/transform.clean/mapped/1/xcom`]: "APAC",
    "/dags/nightly/grid?dag_run_id=tour&task_id=extract&tab=xcom": "emea",
    "/assets": "s3://lake/orders",
  };
  for (const [path, text] of Object.entries(views)) {
    await open(path);
    await expect(page.getByRole("main"), path).toContainText(text);
    await accessible(page);
  }
});

test("a phone's page does not scroll sideways", async ({ page, open, server }) => {
  await server.run("greet", "phone", "success");
  await page.setViewportSize({ width: 375, height: 700 });
  const views = {
    "/": "Health",
    "/dags": "greet",
    "/dags/greet/runs/phone/tasks/say": "Hello",
    "/dags/close/calendar": "Mon",
    "/assets": "orders",
    "/admin/users": "vera",
  };
  for (const [path, text] of Object.entries(views)) {
    await open(path);
    await expect(page.getByRole("main"), path).toContainText(text);
    const widest = await page.evaluate(() =>
      Math.max(...[...document.querySelectorAll("html, main")].map((each) => each.scrollWidth)),
    );
    expect(widest, path).toBeLessThanOrEqual(375);
  }
});

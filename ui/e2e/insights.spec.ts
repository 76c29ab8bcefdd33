import { accessible, expect, test } from "./fixtures";

test("the insights of a run that failed", async ({ page, open, server }) => {
  await server.run("markup", "insights", undefined, { text: "<b id=injected>" });
  await server.until("/api/v2/dags/markup/dagRuns/insights/taskInstances/fail", { state: "failed" });
  await open("/insights?dag_id=markup");
  await expect(page.getByRole("table", { name: "Failures by error" })).toContainText("markup.fail");
  await expect(page.getByRole("img", { name: /^Stability by day/ })).toBeVisible();
  await page.getByRole("button", { name: "Task", exact: true }).click();
  await expect(page.getByRole("table", { name: "Figures" })).toContainText("markup.fail");
  await expect(page.locator("#injected")).toHaveCount(0);
  await accessible(page);

  await page.getByRole("link", { name: "Estate" }).click();
  await expect(page.getByRole("img", { name: "A map of all DAGs" })).toBeVisible();
  await page.getByRole("combobox", { name: "DAG" }).fill("markup");
  await expect(page.locator(".flow .node")).toContainText(["markup"]);

  await open("/dags/markup/runs/insights/tasks/fail/critical-path");
  await expect(page.getByRole("heading", { name: /^Finished at/ })).toBeVisible();
  await accessible(page);
});

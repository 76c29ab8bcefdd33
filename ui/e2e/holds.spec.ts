import { accessible, expect, test } from "./fixtures";

test("a hold is placed, keeps its task back, and is released", async ({ page, open, server, refusals }) => {
  refusals.push(/404.*holds/);
  server.write("dags/ledger.py", "from tradewind import *\nwith DAG('ledger'): EmptyOperator(task_id='post')");
  await server.until("/api/v2/dags/ledger", { is_paused: false });
  await open("/insights/holds");
  await page.getByRole("button", { name: "Hold or bypass" }).click();
  const form = page.getByRole("dialog");
  for (const [label, text] of Object.entries({ DAG: "ledger", Task: "pots", Reason: "<b>Audit</b>" }))
    await form.getByLabel(label, { exact: true }).fill(text);
  await form.getByRole("button", { name: "Place" }).click();
  await expect(form.getByRole("alert")).toContainText("has no task 'pots'");
  await accessible(page);
  await form.getByLabel("Task", { exact: true }).fill("post");
  await form.getByRole("button", { name: "Place" }).click();
  await expect(page.getByRole("row", { name: "ledger" })).toContainText("<b>Audit</b>");
  await accessible(page);

  await server.run("ledger", "held", "running");
  await server.until("/api/v2/dags/ledger/dagRuns/held/taskInstances/post", { reason: expect.stringMatching(/^held/) });
  await page.getByRole("button", { name: "Release" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Release" }).click();
  await expect(page.getByText("Nothing is held")).toBeVisible();
  await server.until("/api/v2/dags/ledger/dagRuns/held", { state: "success" });
});

test("a lint finding shows its line and its fix", async ({ page, open, server }) => {
  const task = "BashOperator(task_id='load', bash_command='load $(date +%F)')";
  server.write("dags/dated.py", `from tradewind import *\nwith DAG('dated'):\n    ${task}`);
  await server.until("/api/v2/dags/dated", { dag_id: "dated" });
  await open("/insights/lint?q=dated");
  await page.getByLabel("Rule").selectOption("wall-clock");
  await expect(page.getByRole("row", { name: "dags/dated.py" })).toContainText(/run's own dates.*dags\/dated.py:3/);
  await accessible(page);
});

/** What is easy to get subtly wrong: long logs, large graphs, typed values, clocks and old links. */
import type { Page } from "@playwright/test";
import { expect, test } from "./fixtures";
import { PASSWORD } from "./server";

const DAGS = `
import logging
from datetime import datetime
from tradewind import DAG, Param, TaskGroup, task

@task
def chatter(params):
    for n in range(3000):
        logging.log(logging.ERROR if n in (700, 1900) else logging.INFO, "line %04d", n)

with DAG("chatty", start_date=datetime(2025, 1, 1), params={
    "id": Param(1, type="integer"),
    "at": Param(None, type=["null", "string"], format="date-time"),
    "names": Param([], type="array", items={"type": "string"}),
    "size": Param(1, enum=[1, 2]),
    "kept": "as it is",
}):
    chatter()

with DAG("long"):
    last = chatter.override(task_id="first")()
    with TaskGroup("chain"):
        for n in range(1200):
            last = last >> chatter.override(task_id=f"step_{n}")()
`;

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test.beforeAll(async ({ server }) => {
  server.write("dags/details.py", DAGS);
  await server.run("chatty", "first", "success");
});

test("a long log is read in pieces, from error to error, and searched", async ({ page, open }) => {
  await open("/dags/chatty/runs/first/tasks/chatter");
  const log = page.getByRole("log");
  await expect(log.getByText("line 2999")).toBeInViewport();
  for (const line of ["line 0700", "line 1900", "line 0700"]) {
    await page.keyboard.press("e");
    await expect(log.locator("[aria-current]")).toContainText(line);
    await expect(log.locator("[aria-current]")).toBeInViewport();
  }
  await expect(async () => {
    await log.evaluate((element) => element.scrollBy(0, 4000));
    await expect(log.getByText("line 2999")).toBeInViewport({ timeout: 100 });
  }).toPass({ intervals: [50] });
  const numbers = (await log.innerText()).match(/(?<=line )\d{4}/g)!.map(Number);
  expect(numbers.length).toBeLessThanOrEqual(1200);
  expect(numbers).toEqual(numbers.map((_, n) => numbers[0]! + n));

  await page.getByLabel("Search the log").fill("LINE 123");
  await expect(log.locator("mark")).toHaveCount(10);
  await log.getByRole("button").nth(4).click();
  await expect(log.locator("[aria-current]")).toContainText("line 1234");
  await expect(log.getByText("line 1229")).toBeInViewport();
});

test("the log of a try that was waited for appears", async ({ page, open, server }) => {
  await server.call("PATCH", "/api/v2/dags/chatty", { is_paused: true });
  await server.call("POST", "/api/v2/dags/chatty/dagRuns/first/clear", { dry_run: false });
  await open("/dags/chatty/runs/first/tasks/chatter");
  await expect(page.getByText("Try 2 has not begun")).toBeVisible();
  await expect(page.getByRole("group", { name: "Why" })).toContainText("paused");
  await page.getByRole("switch").click();
  await expect(page.getByRole("log").getByText("line 2999")).toBeInViewport();
});

test("typed values arrive exactly, through a change of clocks and a new login", async ({ page, open, refusals }) => {
  refusals.push(/401/);
  await open("/dags/chatty");
  await page.getByRole("button", { name: "Time zone" }).click();
  await page.keyboard.type("kyiv");
  await page.keyboard.press("Enter");
  await button(page, "Trigger").click();
  const form = page.getByRole("dialog", { name: "Trigger" });
  await form.getByLabel("id", { exact: true }).fill("9007199254740993");
  // Clocks there show this time twice.
  await form.getByLabel("at", { exact: true }).fill("2025-10-26T03:30");
  await form.getByLabel("names").fill("a\n b \n");
  await form.getByLabel("size").selectOption("2");

  await page.context().clearCookies();
  await form.getByRole("button", { name: "Trigger" }).dispatchEvent("click");
  await page.getByLabel("Username").fill("admin");
  await page.getByLabel("Password").fill(PASSWORD);
  await button(page, "Log in").click();
  await form.getByRole("button", { name: "Trigger" }).click();
  await expect(page.getByRole("region", { name: "Details" }).locator("pre")).toHaveText(
    '{ "id": 9007199254740993, "at": "2025-10-26T00:30:00.000Z", "names": [ "a", "b" ], "size": 2, "kept": "as it is" }',
  );
});

test("a very long graph opens at the selected task, within its group", async ({ page, open }) => {
  await open("/dags/long/tasks/chain.step_900?view=graph");
  const graph = page.getByRole("group", { name: "Graph of tasks" });
  for (const name of ["step_899", "step_900", "step_901"]) await expect(graph.getByText(name)).toBeInViewport();
  await expect(graph.locator(".frame")).toBeInViewport();
  await graph.getByRole("button", { name: "Group chain" }).click();
  await expect(graph.getByText("1,200 tasks")).toBeInViewport();
});

test("Airflow 2's link to a log finds its run by date, and its end fits a phone", async ({ page, open, server }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const run = { dag_run_id: "dated", logical_date: "2025-03-01T00:00:00Z" };
  await server.call("POST", "/api/v2/dags/chatty/dagRuns", run);
  await open("/log?dag_id=chatty&task_id=chatter&execution_date=2025-03-01T00:00:00+00:00&map_index=-1");
  await expect(page).toHaveURL(`${server.url}/dags/chatty/runs/dated/tasks/chatter`);
  await expect(page.getByRole("log").getByText("line 2999")).toBeInViewport();
});

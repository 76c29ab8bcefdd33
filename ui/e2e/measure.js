/** The browser's half of benchmarks/ui.py, which sends what to measure on stdin and reads the figures from stdout. */
import { json } from "node:stream/consumers";
import { chromium } from "@playwright/test";
import { launchOptions } from "./browser.js";

const { url, token, airflow, pages, changes = 0 } = await json(process.stdin);
const browser = await chromium.launch(launchOptions);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** In a page: when a frame has been painted with something that matches. */
const WATCH = `window.painted = (selector) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(selector)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  observer.observe(document, { subtree: true, childList: true, attributes: true });
});`;

async function newPage(ready) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.context().addCookies([{ url, name: airflow ? "_token" : "tradewind_session", value: token }]);
  await page.addInitScript(`${WATCH} window.ready = painted(${JSON.stringify(ready)});`);
  return page;
}

async function visit(page, path) {
  await page.goto("about:blank");
  await page.goto(url + path, { waitUntil: "commit" });
  return page.evaluate(() => window.ready);
}

/** The 95th percentile of the time between frames, while scrolling 3,600 pixels a second away from where it opened. */
function scroll(element) {
  const [step, times] = [element.scrollTop ? -60 : 60, []];
  return new Promise((resolve) => {
    requestAnimationFrame(function frame(now) {
      element.scrollTop += step;
      if (times.push(now) <= 120) return requestAnimationFrame(frame);
      const gaps = times.slice(1).map((time, n) => time - times[n]);
      resolve(gaps.sort((a, b) => a - b)[113]);
    });
  });
}

function scriptBytes() {
  const scripts = performance.getEntriesByType("resource").filter((each) => each.name.endsWith(".js"));
  return scripts.reduce((sum, each) => sum + each.encodedBodySize, 0);
}

// A browser's very first page pays for starting its processes.
const first = await newPage("a[href$='/dags']");
await visit(first, "/");
await first.close();

const figures = { pages: {}, delays: [] };
for (const { name, path, ready, scroller } of pages) {
  const [cold, warm, found] = [[], [], {}];
  for (let n = 0; n < 3; n++) {
    const page = await newPage(ready);
    cold.push(await visit(page, path));
    found.script = await page.evaluate(scriptBytes);
    if (!scroller) warm.push(await visit(page, path));
    else if (n === 2) found.frame = await page.locator(scroller).last().evaluate(scroll);
    await page.close();
  }
  figures.pages[name] = { ...found, cold: median(cold), worst: Math.max(...cold), warm: median(warm) };
}

if (changes) {
  const page = await newPage(".grid");
  await visit(page, "/dags/live");
  const runs = `${url}/api/v2/dags/live/dagRuns`;
  for (let n = 0; n < changes; n++) {
    const cell = `.grid-cell[href*="/runs/r${n}/"] [data-state=success]`;
    await page.evaluate((selector) => void (window.shown = window.painted(selector).then(Date.now)), cell);
    await page.request.post(runs, { data: { dag_run_id: `r${n}`, logical_date: null } });
    const shownAt = await page.evaluate(() => window.shown);
    const instance = await (await page.request.get(`${runs}/r${n}/taskInstances/step_0000`)).json();
    figures.delays.push(shownAt - Date.parse(instance.end_date));
  }
}
await browser.close();
console.log(JSON.stringify(figures));

// The explorer in headless Chromium: `node explorer.js URL TRANSFER [SCREENSHOT]`.
// tests/e2e/web.rs sets the scene, and lets the last members answer when this prints "watching".

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, transfer, screenshot] = process.argv.slice(2);
const executablePath = execSync("command -v chromium || command -v chromium-browser").toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("console", (message) => message.type() !== "log" && troubles.push(message.text()));
page.on("request", (request) => request.url().startsWith(url) || troubles.push(`loaded ${request.url()}`));
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

await page.goto(url);
await see("#blocks .row", "share");
const reverted = page.locator("#blocks a", { hasText: "reverted" });
if (!(await reverted.count())) await page.locator("#blocks nav a").click();
await reverted.click();
await see("#transaction .bad", "<img src=x onerror=alert(1)>");
assert.equal(await page.locator("img").count(), 0);

const newest = page.locator("[data-request]").first();
assert.equal(await newest.locator(".answered").count(), 4);
console.log("watching");
await see("[data-request]", "revealed: 970");
assert.deepEqual(await newest.locator(".flagged").allTextContents(), ["2"]);
assert.equal(await newest.locator(".answered").count(), 6);
await see("[data-request]", "sealed to one reader");
await see("[data-epoch='1']", "sitting");
await see("#dispatch .row", /solved.*iterations/);
await see("#summary", /4 of 8.*on 1 worker/);

await page.goto(`${url}/#tx=${transfer}`);
await see("#transaction", "Computed.");
const boxes = await page.locator("#transaction g").allTextContents();
assert.ok(["input", "ge", "select", "sub"].every((name) => boxes.some((box) => box.includes(name))));
assert.ok(boxes.some((box) => box.includes("32 bootstraps")));
await page.evaluate(() => scrollTo(0, 0));
if (screenshot) await page.screenshot({ path: screenshot });

await page.locator("#blocks nav a", { hasText: "Older" }).click();
await see("#blocks nav", "Newest");
await page.setViewportSize({ width: 380, height: 800 });
assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it fits a phone");
assert.deepEqual(troubles, []);
await page.goto(`${url}/#tx=nothing`);
await see("#transaction .bad", "64 hex digits");
await browser.close();

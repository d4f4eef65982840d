import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { stanchion } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { line, sampleLog, timeout } from './support/sample-log.mjs';
import { packages } from './support/server.mjs';

const MARKUP = `"'></title></style><img src=x onerror=alert(1)><script>alert(2)</script>&amp;`;
/** A longer segment of a path could be a token, and is not shown. */
const PATH = '/<img src=x>';
const variables = Array.from({ length: 30 }, (_, n) => `NAME_${n}`);
const hostile = [
  ...variables.map((grant) => line(5, 'grant-used', { package: 'many', permission: 'env', grant })),
  timeout(5, PATH, MARKUP, { package: MARKUP }),
  line(5, 'denial', { package: MARKUP, permission: MARKUP, resource: MARKUP, remedy: MARKUP }),
  line(5, 'permissions', {
    grants: {
      ...JSON.parse(sampleLog.split('\n')[0]).grants,
      [MARKUP]: { [MARKUP]: [MARKUP] },
      many: { env: variables },
    },
  }),
  line(5, 'warning', { code: 'LONG', message: 'x'.repeat(5000) }),
  line(5, 'crash', { name: MARKUP, location: MARKUP, request: { method: 'GET', path: PATH } }),
  line(5, 'memory', { kind: MARKUP }),
  line(5, 'exit', { message: MARKUP }),
  line(5, 'ban', { client: MARKUP }),
  line(5, 'hot-spot', { state: 'hot', kind: 'callback', location: `${project({ 'app.js': MARKUP })}/app.js:1` }),
  line(5, 'loop-time', { requests: 1000, routes: [{ route: MARKUP, ms: 5 }], longest: { route: MARKUP, ms: 5 } }),
  line(5, MARKUP),
  '{"v":1,"torn',
].join('');

// STANCHION_TEST_SCREENSHOTS names a folder in which to keep pictures of the page.
test(
  'in Chromium the page is self-contained, fits the screen, and shows logged markup as text',
  needs('chromium'),
  async (t) => {
    const cwd = project({ '<b>.jsonl': sampleLog + hostile });
    assert.equal((await stanchion(['report', '<b>.jsonl', '--html', 'report.html'], { cwd })).code, 0);
    const url = pathToFileURL(path.join(cwd, 'report.html')).href;

    const { chromium } = createRequire(`${packages}/`)('playwright-core');
    const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    const browser = await chromium.launch({ executablePath });
    t.after(() => browser.close());
    const page = await browser.newPage();
    const happenings = [];
    page.on('request', (request) => happenings.push(request.url()));
    page.on('console', (message) => happenings.push(message.text()));
    page.on('dialog', (dialog) => (happenings.push('dialog'), dialog.dismiss()));
    await page.goto(url);

    assert.equal(await page.locator('img, script, .note b').count(), 0);
    assert.equal((await page.locator('main').textContent()).split(MARKUP).length - 1, 20);
    assert.equal((await page.locator('main').textContent()).split(PATH).length - 1, 2);
    assert.equal(await page.locator('h2').first().textContent(), 'What to do next');
    assert.equal(await page.locator('li pre').first().textContent(), "stanchion learn --from-log '<b>.jsonl'");
    assert.deepEqual(await page.locator('dd').allTextContents(), ['42', '1', '1', '1', '4', '2', '1,234', '100ms']);
    assert.deepEqual(await page.locator('.grant.used:visible').allTextContents(), ['/srv/public']);
    assert.equal(await page.locator('.grant.unused').count(), 4);
    await page.getByText('Packages that used all their grants: 2').click();
    await page.getByText('30 entries').click();
    assert.equal(await page.locator('.grant.used:visible').count(), 32);
    const tallest = page.getByRole('img', { name: /Timeouts over time/ }).locator('g', { hasText: '00:30:00: 30' });
    assert.ok((await tallest.locator('.bar').boundingBox()).height > 150);

    for (const [colorScheme, width] of [
      ['light', 1200],
      ['dark', 390],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), width);
      const folder = process.env.STANCHION_TEST_SCREENSHOTS;
      if (folder) await page.screenshot({ path: path.join(folder, `${colorScheme}.png`), fullPage: true });
    }
    assert.deepEqual(happenings, [url]);
  },
);

import assert from 'node:assert/strict'
import { inTab, sql, until } from './browser.js'

inTab('results are charted', async (tab, page) => {
  await page.getByRole('button', { name: 'Draw a chart' }).click()
  await tab.says('.legend .key', 'visits|orders')
  await tab.says('.ticks text', /^Jan 2025\|/)
  await tab.shoot('chart-line')

  await tab.run('SELECT placed::date AS day, status, sum(amount) AS revenue\nFROM orders WHERE id < 19900 GROUP BY 1, 2 ORDER BY 2, 1 DESC')
  await tab.says('.legend .key', 'delivered|paid|placed|shipped')
  await tab.has('polyline', 4)
  await page.locator('.canvas').first().hover()
  await tab.says('.tip', /^2026-03-\d\ddelivered[\d,.]+paid/)
  await tab.shoot('chart-split')

  await tab.run('SELECT status, count(*) AS orders, sum(amount) AS revenue\nFROM orders GROUP BY status ORDER BY orders DESC, status')
  await tab.says('.ticks text', 'delivered|shipped|paid|placed')
  await tab.says('.legend .key', 'orders')
  await until(async () => (await tab.texts('.tip')).join().includes('2026'), false)
  const heights = await page.locator('.series rect').evaluateAll((bars) => bars.map((bar) => bar.height.baseVal.value))
  assert.deepEqual(heights.map((height) => Math.round(30 * height / heights[0])), [30, 20, 10, 10])
  await tab.shoot('chart-bar')
  await page.getByRole('checkbox', { name: 'revenue' }).check()
  await tab.has('.series rect', 8)
  await tab.click('Line')
  await tab.has('polyline', 2)

  await tab.run("SELECT * FROM (VALUES (date '2026-01-01', -3::float8), ('infinity', 1), (NULL, 2), ('2026-01-02', 'NaN'), ('2026-01-01', 1)) AS t(day, n)")
  await tab.says('.charter > p', 'Rows whose day is NULL or off the scale are left out. Values of n that are off the scale are left out. Rows with the same day are added up.')
  await tab.run("SELECT 'no numbers'")
  await tab.says('.results .empty', /needs a column of numbers/)
})

inTab('a huge result is read only as far as it is paged', async (tab, page) => {
  const endless = "SELECT n, repeat('x', 1000) AS filler FROM generate_series(1, 100000000000) AS n"
  const running = (column) => sql(`SELECT ${column} FROM sys.queries WHERE state = 'running' AND query LIKE 'SELECT n, repeat%'`)
  await tab.run(endless, /^More rows are waiting/)
  await tab.has('.grid tbody tr', 100)
  await tab.shoot('huge')
  for (let turn = 1; turn <= 25; turn++) {
    await page.locator('[aria-label="Next rows"]').dispatchEvent('click')
    await tab.says('.pager span', `Rows ${(100 * turn + 1).toLocaleString('en')}–${(100 * turn + 100).toLocaleString('en')}`)
  }
  // Only the buffers between the two are filled.
  assert.ok(Number(await running('rows')) < 100_000)

  await tab.run("SELECT repeat('é', 5000000) AS huge", '1 row')
  await until(() => running('count(*)'), '0')
  await tab.click('Open this value of huge')
  await tab.says('dialog .muted', /first 100,000 of 5,000,000 characters/)
  await page.keyboard.press('Escape')

  await tab.run(`SELECT ${Array.from({ length: 1000 }, (_, i) => `n AS c${i}`).join(', ')} FROM generate_series(1, 100) AS n`, '100 rows')
  await tab.says('.pager span', 'Rows 1–5')
})

inTab('a download has the whole result, and runs nothing again', async (tab) => {
  await tab.run('SELECT n, md5(n::text) FROM generate_series(1, 120000) AS n ORDER BY n', /^More rows are waiting/)
  const lines = (await tab.download()).split('\r\n')
  assert.equal(lines.length, 120_002)
  assert.ok(lines.slice(1, -1).every((line, i) => line.startsWith(`${i + 1},`)))

  // This commits only if the page reads all of it.
  await tab.run('INSERT INTO fresh VALUES (2); SELECT n FROM generate_series(1, 110000) AS n', '110,000 rows')
  assert.equal((await tab.download()).split('\r\n').length, 110_002)
  assert.equal(await sql('SELECT count(*) FROM fresh WHERE k = 2'), '1')

  await tab.run("SELECT 1 / (20000 - n), repeat('x', 1000) FROM generate_series(1, 20000) AS n", /^More rows are waiting/)
  await tab.click('Download CSV')
  await tab.says('.problem', /division by zero/)
  assert.equal(await tab.button('Download CSV').getAttribute('aria-disabled'), 'true')
})

const markup = '<img src=x onerror=alert(1)>'

inTab('markup and formulas stay text', async (tab, page) => {
  await page.locator('summary', { hasText: markup }).click()
  await tab.click('Preview')
  await tab.says('.grid tbody td:nth-child(2)', `${markup}|=1+1| @SUM(A1)|-2+3|a,"b"↵cOpen|NULL|`)
  await tab.shoot('markup')
  assert.equal(await tab.download(), [
    "\ufeff'=<b>name</b>,n", `${markup},-1`, "'=1+1,2", "' @SUM(A1),3", "'-2+3,4", '"a,""b""\nc",5', ',6', '"",7', '',
  ].join('\r\n'))
  await tab.click('Chart')
  await page.locator('.canvas').first().press('Home')
  await tab.says('.tip strong', markup)
  await tab.go('Storage')
  await tab.says('.figure strong', /^1\|1\|7\|0$/)
  await tab.click('Compact now')
  await tab.says('.listing .status', 'done')
  await tab.go('Activity')
  await tab.says('.listing a', /<img/)
  assert.equal(await page.locator('main img, main b:text("name")').count(), 0)
  await sql(`DROP TABLE "${markup}""'.x" FORCE`)
}, {
  setUp: `CREATE TABLE "${markup}""'.x" ("=<b>name</b>" text, n int);
    INSERT INTO "${markup}""'.x" VALUES ('${markup}', -1), ('=1+1', 2), (' @SUM(A1)', 3), ('-2+3', 4), (E'a,"b"\\nc', 5), (NULL, 6), ('', 7)`,
})

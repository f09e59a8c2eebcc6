import assert from 'node:assert/strict'
import { inTab, origin, sql, until } from './browser.js'

const upsert = (from, to) => `INSERT INTO positions SELECT n, random() FROM generate_series(${from}, ${to}) n`
const firstLane = '.lane:first-child .rowset:not(.gone)'

inTab('versions arrive, rows are marked and rowsets merge', async (tab, page) => {
  await page.goto(`${origin}/#storage/schema=public&table=positions`)
  await tab.says(firstLane, 'v2')
  for (const [from, to] of [[1, 1500], [3001, 5000], [1000, 1400]]) await sql(upsert(from, to))
  // Nothing but the screen's own polling shows these.
  await tab.says(firstLane, 'v2|v3|v4|v5')
  await tab.says('.figure strong', '3|12|7,901|2,901')
  await tab.visible(firstLane).first().hover()
  await tab.says('.tip', /^Version 2: one write[\d,]+ rows, [\d,]+ marked \(\d+%\)/)
  await tab.shoot('storage-before')

  await page.mouse.move(0, 0)
  await tab.visible(firstLane).last().focus()
  await page.keyboard.press('ArrowLeft')
  await tab.says('.tip strong', 'Version 4: one write')
  await tab.button('Compact now').dispatchEvent('click')
  await tab.says(firstLane, 'v0–5')
  await tab.says('.figure strong', '3|3|5,000|0')
  await tab.says('.listing .status', 'done|done|done')
  assert.match(await tab.focused(), /^Versions 0–5: merged/)
  await tab.shoot('storage-after')

  await sql(Array.from({ length: 200 }, (_, i) => `BEGIN; ${upsert(20 * i, 20 * i + 60)}; COMMIT`).join(';'))
  await tab.refresh()
  await tab.says('.figure strong', /^3\|603\|/)
  assert.ok(await tab.visible(firstLane).count() <= 40)
  await tab.shoot('storage-many-rowsets')

  await sql('CREATE DATABASE wide')
  await sql('CREATE TABLE t (k int) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1200; INSERT INTO t VALUES (1)', { database: 'wide' })
  await page.getByLabel('Database').focus()
  await page.getByLabel('Database').selectOption('wide')
  await tab.says('.pager span', 'Tablets 1–12 of 1,200')
  await tab.click('Next tablets')
  await tab.says('.pager span', 'Tablets 13–24 of 1,200')
  await sql('INSERT INTO t VALUES (1)', { database: 'wide' })
  await page.getByLabel('Order of tablets').selectOption('Most marked rows first')
  await tab.says(firstLane, 'v2|v3')
  await tab.shoot('storage-many-tablets')
}, {
  animates: true,
  setUp: `CREATE TABLE positions (ship int, speed float8) UNIQUE KEY(ship) DISTRIBUTED BY HASH(ship) BUCKETS 3 PROPERTIES ("disable_auto_compaction" = "true");
    ${upsert(1, 4000)}`,
})

inTab('activity is listed, and another’s statement is cancelled', async (tab, page) => {
  const slow = assert.rejects(sql('SELECT pg_sleep(3600), count(*) FROM orders'), { code: '57014' })
  await until(() => sql("SELECT count(*) FROM sys.queries WHERE state = 'running' AND query LIKE 'SELECT pg_sleep%'"), '1')
  await tab.go('Activity')
  await tab.says('[aria-label="Running now"] .statement', 'SELECT pg_sleep(3600), count(*) FROM orders')
  await tab.says('[aria-label="Loads"] tbody', /hashesStream Loadtroupefinished20,000/)
  await tab.says('[aria-label="Compactions"] tbody', /positions\d+full0–5done/)
  await tab.has('[aria-label="Recent statements"] tbody tr', 15)
  await tab.shoot('activity')
  await tab.click('Cancel')
  await slow
  await tab.says('[aria-label="Running now"] .empty', 'No statement is running.')
  await assert.rejects(sql('SELECT 1/0'), { code: '22012' })
  await tab.click('Failed')
  await tab.says('[aria-label="Recent statements"] .reason', /division by zero/)

  await tab.go('Metrics')
  await tab.says('.figure', /^Memory[\d.]+ [KM]iB.* of 1 GiB\|Disk/)
  await until(() => page.locator('.graphs polyline').count(), 9)
  await tab.shoot('metrics')

  await tab.go('Actors')
  await tab.says('.actors li li strong', /publisher/)
  await tab.says('.actors li li li .node.muted', /^\d+ more/)
  await tab.shoot('actors')
  const few = await tab.visible('.actors .node').count()
  await tab.click('Show more')
  await tab.button('Show fewer').waitFor()
  assert.ok(await tab.visible('.actors .node').count() > few)

  await page.context().setOffline(true)
  await tab.refresh()
  await tab.says('.banner', /cannot be reached/)
  await page.evaluate(() => scrollTo(0, 0))
  await tab.shoot('unreachable')
  await page.context().setOffline(false)
  await tab.refresh()
  await tab.has('.banner', 0)

  // A headless browser hides no tab, so this one is only told so.
  const polls = await page.evaluate(async () => {
    const { Poller } = await import('/console/lib/poller.js')
    const seen = []
    const poller = new Poller(async () => void seen.push(document.hidden ? 'hidden' : 'visible'), () => undefined)
    Object.defineProperty(document, 'hidden', { value: true, configurable: true })
    await poller.now()
    delete document.hidden
    document.dispatchEvent(new Event('visibilitychange'))
    return seen
  })
  assert.deepEqual(polls, ['visible'])
})

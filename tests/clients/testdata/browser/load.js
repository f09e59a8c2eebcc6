import assert from 'node:assert/strict'
import { join } from 'node:path'
import { inTab, scratch, sql } from './browser.js'

async function drop(page, name, text) {
  const dataTransfer = await page.evaluateHandle(([name, text]) => {
    const transfer = new DataTransfer()
    transfer.items.add(new File([text], name))
    return transfer
  }, [name, text])
  await page.dispatchEvent('.top', 'dragenter', { dataTransfer })
  await page.dispatchEvent('.veil', 'drop', { dataTransfer })
}

const columnsOf = (table) => sql(`SELECT attname, format_type(atttypid, NULL) FROM pg_attribute WHERE attrelid = '${table}'::regclass ORDER BY attnum`)
const exists = (table) => sql(`SELECT to_regclass('${table}') IS NOT NULL`)

inTab('files of each format are loaded', async (tab, page) => {
  const parquet = join(scratch, 'hashes.parquet')
  // The browser takes a moment to begin handing its file dialogs over.
  page.once('filechooser', (chooser) => chooser.setFiles(parquet))
  await drop(page, 'Trips 2026.csv', '\ufeffTrip ID;Day;Città;Fare\r\n1;31.01.2026;Köln;1.234,50\r\n2;01.02.2026;"a;b";7,25\r\n2;02.02.2026;;8,00\r\n')
  assert.equal(await page.getByLabel('Table name').inputValue(), 'trips_2026')
  await page.getByLabel('Type of trip_id').selectOption('integer')
  await page.getByLabel('trip_id is in the key').check()
  await page.getByLabel('Name of fare').fill('Fare "net"')
  await tab.shoot('load-check')
  await tab.click('Load')
  await tab.says('.loaded h2', 'Loaded 3 rows into trips_2026')
  await tab.shoot('load-done')
  assert.equal(await columnsOf('trips_2026'), 'trip_id integer; day date; città text; Fare "net" numeric')
  assert.equal(await sql('SELECT * FROM trips_2026 ORDER BY 1'), '1 2026-01-31 Köln 1234.50; 2 2026-02-02 NULL 8.00')
  await tab.click('Query the table')
  await tab.says('.results .status', '2 rows')

  await drop(page, 'more.jsonl', '{"città": "Oslo", "trip_id": 3}\n')
  await tab.click('An existing table')
  await page.getByRole('combobox', { name: 'Table' }).selectOption('orders')
  await tab.says('form .empty', /has no column città, trip_id/)
  await page.getByRole('combobox', { name: 'Table' }).selectOption('trips_2026')
  await tab.says('form p.muted', /matched by name, and the table’s others take their defaults/)
  await tab.shoot('load-existing')
  await tab.click('Load')
  await tab.says('.loaded h2', 'Loaded 1 row into trips_2026')
  assert.equal(await sql('SELECT * FROM trips_2026 WHERE trip_id = 3'), '3 NULL Oslo NULL')

  await drop(page, 'orders.json', '[{"id": 1, "tags": ["a"], "body": {"x": 1}},\n {"id": 2, "tags": [], "body": null}]')
  await tab.click('Load')
  await tab.says('.loaded h2', 'Loaded 2 rows into orders_2')
  assert.equal(await sql('SELECT * FROM orders_2 ORDER BY 1'), '1 {a} {"x": 1}; 2 {} NULL')

  // It is larger than the part that is sent to be inferred.
  await sql(`COPY (SELECT n, repeat(md5(n::text), 8) AS hash FROM generate_series(1, 20000) n) TO '${parquet}' (FORMAT parquet, COMPRESSION none)`)
  await tab.click('Load another file')
  await tab.shoot('load-start')
  await page.keyboard.press('Enter')
  await tab.says('.card > header .muted', /^PARQUET · 5[.\d]* MiB · 2 columns$/)
  await tab.click('Load')
  await tab.says('.loaded h2', 'Loaded 20,000 rows into hashes')
  assert.equal(await sql('SELECT sum(n), count(DISTINCT hash) FROM hashes'), '200010000 20000')
})

inTab('a load that fails or is cancelled leaves nothing', async (tab, page) => {
  await drop(page, 'days.csv', 'day,size\n01/02/2026,1\n03/04/2026,large\n')
  await tab.says('.problem', /dateformat/)
  await tab.shoot('load-ambiguous')
  await tab.click("Use dateformat => '%m/%d/%Y'")
  await tab.says('.example', /^2026-01-02/)
  await page.getByLabel('Options for reading the file').fill("dateformat => '%d/%m/%Y'")
  await page.keyboard.press('Enter')
  await tab.says('.example', /^2026-02-01/)
  await page.getByLabel('Type of size').selectOption('bigint')
  await tab.click('Load')
  await tab.says('.problem', /\(line 3, column size: "large"\).*no table was left behind/s)
  await tab.shoot('load-failed')
  assert.equal(await exists('days'), 'f')

  await page.getByLabel('Type of size').selectOption('text')
  await page.getByLabel('Name of day').fill('Size')
  await tab.click('Load')
  await tab.says('.problem', /another column called Size/)
  await page.getByLabel('Name of day').fill('day')
  await page.getByLabel('Table name').fill('orders')
  await tab.click('Load')
  await tab.says('.problem', /already exists/)
  assert.equal(await exists('orders'), 't')

  // The upload is held up, as by a slow network.
  await page.route('**/_stream_load', () => {})
  await page.getByLabel('Table name').fill('days')
  await Promise.all([page.waitForRequest('**/_stream_load'), tab.click('Load')])
  await tab.has('progress', 1)
  assert.equal(await exists('days'), 't')
  await tab.shoot('load-progress')
  await tab.click('Cancel')
  await tab.says('.remark', /^Cancelled.*no table was left behind/)
  assert.equal(await exists('days'), 'f')

  await page.unroute('**/_stream_load')
  await page.getByRole('combobox', { name: 'Schema' }).selectOption('v1.é')
  await page.getByLabel('Table name').fill('Days.2/%')
  await tab.click('Load')
  await tab.says('.loaded h2', 'Loaded 2 rows into v1.é.Days.2/%')
  assert.equal(await sql('SELECT * FROM "v1.é"."Days.2/%" ORDER BY 1'), '2026-02-01 1; 2026-04-03 large')
  await sql('DROP TABLE "v1.é"."Days.2/%" FORCE')
}, { setUp: 'CREATE SCHEMA v1; CREATE SCHEMA "v1.é"' })

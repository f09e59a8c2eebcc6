import assert from 'node:assert/strict'
import { inTab, sql, until } from './browser.js'

const shop = `
  CREATE TABLE customers (id int PRIMARY KEY, name text, "Home City" text);
  INSERT INTO customers SELECT n, 'Customer ' || n, (ARRAY['Lisbon', 'Oslo', 'Seoul', 'Quito'])[1 + n % 4] FROM generate_series(1, 200) n;
  CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int, placed timestamp, status varchar(16), amount numeric(10,2));
  INSERT INTO orders SELECT n, 1 + n * 7 % 200, timestamp '2026-03-01' + sqrt(n) * interval '10 hours',
    (ARRAY['placed', 'paid', 'shipped', 'shipped', 'delivered', 'delivered', 'delivered'])[1 + n % 7], 5 + n * 37 % 19500 / 100.0
  FROM generate_series(1, 20000) n;
  CREATE VIEW paid_orders AS SELECT * FROM orders WHERE status = 'paid'`

inTab('a first query, with no password to give', async (tab, page) => {
  await tab.says('.welcome strong', /^Look at customers/)
  assert.equal(await tab.focused(), 'SQL')
  await tab.shoot('welcome')

  await page.locator('summary', { hasText: /^customers$/ }).click()
  await tab.says('.column', 'idinteger|nametext|Home Citytext')
  await tab.editor.fill('SELECT ')
  await page.locator('.column', { hasText: 'Home City' }).click()
  await page.keyboard.type(' FROM ')
  await tab.click('Insert name')
  assert.equal(await tab.editor.inputValue(), 'SELECT "Home City" FROM customers')

  await tab.run("-- The latest orders\nSELECT id, placed, status, amount, nullif(status, 'paid') AS note\nFROM orders\nORDER BY id DESC LIMIT 250", '250 rows')
  assert.deepEqual(await tab.texts('.sql-keyword'), ['SELECT', 'AS', 'FROM', 'ORDER', 'BY', 'DESC', 'LIMIT'])
  await tab.shoot('table')
  await tab.click('Next rows')
  await tab.click('Next rows')
  await tab.says('.pager span', 'Rows 201–250')
  await tab.says('.grid tbody tr:last-child td:nth-child(2)', '19751')

  await tab.editor.fill('SELECT 9007199254740993 AS exact; SELECT 1/0')
  await tab.editor.evaluate((area) => area.setSelectionRange(0, 32))
  await tab.editor.press('Meta+Enter')
  await tab.says('.grid td.number', '9007199254740993')

  await tab.run('DROP TABLE IF EXISTS nothing; CREATE TABLE fresh (k int)', 'Done')
  await tab.says('.remark', /DROP TABLE · CREATE TABLE\|NOTICE.*nothing/)
  await tab.says('summary', /\|fresh\|/)

  await tab.click('History')
  await tab.shoot('history')
  await page.locator('.history button', { hasText: 'exact' }).click()
  assert.equal(await tab.editor.inputValue(), 'SELECT 9007199254740993 AS exact')
  await page.keyboard.press('Control+z')
  assert.match(await tab.editor.inputValue(), /^DROP TABLE/)
  await page.keyboard.press('Control+Shift+z')
  await page.reload()
  assert.equal(await tab.editor.inputValue(), 'SELECT 9007199254740993 AS exact')
}, { setUp: shop })

inTab('errors are shown in place, and statements are cancelled', async (tab) => {
  await tab.run("SELECT '😀', status,\n       sum(amuont)\nFROM orders GROUP BY status", 'Failed')
  await tab.says('.problem', /"amuont" does not exist.*42703.*Line 2, column 12/s)
  await tab.says('.fault', 'amuont')
  await tab.shoot('error')
  // This text is not what the server gets.
  await tab.run("SELECT '😀;'; explain /* /* ; */ */ analyze SELECT $$;$$, nope FROM orders")
  await tab.says('.fault', 'nope')

  await tab.run('CREATE TABLE kept (k int); COMMIT; INSERT INTO kept VALUES (1); SELECT 1/0', 'Failed')
  await tab.says('.remark.committed', /^CommittedCREATE TABLE · COMMIT\. /)
  assert.equal(await sql('SELECT count(*) FROM kept'), '0')
  await sql('DROP TABLE kept FORCE')

  const sleepers = () => sql("SELECT count(*) FROM sys.queries WHERE state = 'running' AND query LIKE 'SELECT pg_sleep%'")
  await tab.run('SELECT pg_sleep(3600)', 'Running…')
  await until(sleepers, '1')
  await tab.click('Cancel')
  await tab.says('.results .status', 'Cancelled')
  await until(sleepers, '0')
})

inTab('plans are drawn as trees', async (tab) => {
  const query = 'SELECT c."Home City", sum(o.amount)\nFROM orders o JOIN customers c ON c.id = o.customer_id\nWHERE o.status <> \'placed\' GROUP BY 1 ORDER BY 2 DESC'
  await tab.editor.fill(`SELECT 1;\n${query}`)
  await tab.click('Explain')
  await tab.says('.plan li li .node', /Hash Join.*Scan on customers.*200rows[\d.]+ m?s/)
  await tab.has('.slowest', 1)
  await tab.shoot('plan')
  await tab.run(`EXPLAIN ${query}`)
  await tab.says('.plan > p', /was not run/)
  await tab.run(`EXPLAIN (ANALYZE, COSTS OFF) ${query}`)
  await tab.says('.plan > p', /ran in/)
  await tab.run(`EXPLAIN (FORMAT TEXT) ${query}`)
  await tab.says('.grid tbody', /-> {2}Hash Join/)

  await tab.editor.fill('INSERT INTO fresh VALUES (1)')
  for (const [answer, heard, rows] of [['Show only the plan', /was not run/, '0'], ['Run and measure', /ran in/, '1']]) {
    await tab.click('Explain')
    await tab.shoot('explain-write')
    await tab.click(answer)
    await tab.says('.plan > p', heard)
    assert.equal(await sql('SELECT count(*) FROM fresh'), rows)
  }
})

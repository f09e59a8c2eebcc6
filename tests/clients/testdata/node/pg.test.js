import assert from 'node:assert/strict'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { test } from 'node:test'
import pg from 'pg'
import copyStreams from 'pg-copy-streams'
import Cursor from 'pg-cursor'

async function connect(t, options) {
  const client = new pg.Client(options)
  await client.connect()
  t.after(() => client.end())
  return client
}

const column = async (client, text, values) => (await client.query({ text, values, rowMode: 'array' })).rows.map(([value]) => value)

test('values go both ways', async (t) => {
  const client = await connect(t)
  const moment = new Date(2024, 1, 29, 23, 59, 58, 123)
  const cases = [
    ['boolean', true],
    ['smallint', -32768],
    ['integer', 2147483647],
    ['bigint', 9007199254740993n, '9007199254740993'],
    ['real', 1.5],
    ['double precision', 0.1],
    ['double precision', NaN],
    ['numeric(12,3)', 12.5, '12.500'],
    ['text', `'é' "😀" \\ $1`],
    ['varchar(5)', ''],
    ['char(3)', 'a', 'a  '],
    ['bytea', Buffer.from([0, 92, 255])],
    ['uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['date', moment, new Date(2024, 1, 29)],
    ['timestamp', moment],
    ['timestamptz', moment],
    ['time', '01:02:03.5'],
    ['json', { a: [1, null] }],
    ['jsonb', { a: { b: 'é' } }],
    ['integer[]', [[1, 2], [3, null]]],
    ['text[]', ['a,b', '"', null, 'NULL', '']],
    ['timestamptz[]', [moment]],
  ]
  await client.query(`CREATE TABLE kinds (${cases.map(([type], i) => `c${i} ${type}`)})`)
  const insert = `INSERT INTO kinds VALUES (${cases.map((_, i) => `$${i + 1}`)})`
  await client.query(insert, cases.map(([, value]) => value))
  await client.query(insert, cases.map(() => null))
  const { rows } = await client.query({ text: 'SELECT * FROM kinds ORDER BY c0', rowMode: 'array' })
  assert.deepEqual(rows, [cases.map((c) => c.at(-1)), cases.map(() => null)])
  assert.deepEqual((await column(client, 'SELECT $1::interval', ['1 day 02:00'])).map((span) => ({ ...span })), [{ days: 1, hours: 2 }])
})

test('results describe themselves', async (t) => {
  const client = await connect(t)
  const results = await client.query(`CREATE TABLE items (id serial PRIMARY KEY, name varchar(8));
    INSERT INTO items (name) VALUES ('a'), ('b'), ('c'); UPDATE items SET name = 'z' WHERE id > 1; DELETE FROM items WHERE id = 3; SELECT * FROM items`)
  assert.deepEqual(results.map((r) => `${r.command} ${r.rowCount}`), ['CREATE null', 'INSERT 3', 'UPDATE 2', 'DELETE 1', 'SELECT 2'])
  const [table] = await column(client, `SELECT 'items'::regclass::oid`)
  assert.deepEqual(results[4].fields.map((f) => [f.name, f.tableID, f.columnID, f.dataTypeID, f.dataTypeSize, f.dataTypeModifier]),
    [['id', table, 1, 23, 4, -1], ['name', table, 2, 1043, -1, 12]])
  assert.deepEqual(await column(client, 'SELECT name FROM items WHERE id = ANY($1) ORDER BY id DESC LIMIT $2', [[1, 2], 1]), ['z'])
  for (const [id, name] of [[1, 'a'], [2, 'z']]) {
    assert.deepEqual((await client.query({ name: 'by id', text: 'SELECT name FROM items WHERE id = $1', values: [id] })).rows, [{ name }])
  }
  assert.equal((await client.query('')).command, null)
})

test('transactions and errors', async (t) => {
  const [client, other] = [await connect(t), await connect(t)]
  await client.query('CREATE TABLE ledger (n int PRIMARY KEY)')
  await assert.rejects(client.query('INSERT INTO ledger VALUES (9); SELECT 1 / 0'), { code: '22012' })
  await client.query('BEGIN')
  await client.query('INSERT INTO ledger VALUES ($1)', [1])
  await client.query('SAVEPOINT s')
  await assert.rejects(client.query('INSERT INTO ledger VALUES ($1)', [1]), { code: '23505', constraint: 'ledger_pkey', table: 'ledger', severity: 'ERROR' })
  await assert.rejects(client.query('SELECT 1'), { code: '25P02' })
  await client.query('ROLLBACK TO s')
  assert.deepEqual(await column(other, 'TABLE ledger'), [])
  await client.query('COMMIT')
  assert.deepEqual(await column(other, 'TABLE ledger'), [1])
  await assert.rejects(client.query(`SELECT 'é', absent`), { code: '42703', position: '13' })
  await assert.rejects(client.query('SELECT $1::int, $2::int', [1]), { code: '08P01' })

  const notices = []
  client.on('notice', (notice) => notices.push(notice.message))
  await client.query('DROP TABLE IF EXISTS absent')
  assert.deepEqual(notices, ['table "absent" does not exist, skipping'])
  await assert.rejects(new pg.Client({ password: 'wrong' }).connect(), { code: '28P01' })
})

test('a cursor pages outside a transaction', async (t) => {
  const client = await connect(t)
  const open = (sql) => client.query(new Cursor(sql, [5000], { rowMode: 'array' }))
  const cursor = open('SELECT n FROM generate_series(1, $1::int) n ORDER BY n')
  for (const first of [1, 1001, 2001, 3001, 4001]) {
    assert.deepEqual((await cursor.read(1000)).flat(), Array.from({ length: 1000 }, (_, i) => first + i))
  }
  assert.deepEqual(await cursor.read(1000), [])

  const abandoned = open('SELECT generate_series(1, $1::int)')
  assert.equal((await abandoned.read(3)).length, 3)
  await abandoned.close()
  await assert.rejects(open('SELECT 1 / ($1::int - 5000)').read(1), { code: '22012' })
  assert.deepEqual(await column(client, 'SELECT 1'), [1])
})

test('COPY streams', async (t) => {
  const client = await connect(t)
  await client.query('CREATE TABLE words (n int, word text)')
  const csv = '1,é😀\n2,"a,""b""\nc"\n3,\n'
  const into = () => client.query(copyStreams.from('COPY words FROM STDIN WITH CSV'))
  const load = into()
  await pipeline(Readable.from([...Buffer.from(csv)].map((byte) => Buffer.of(byte))), load)
  assert.equal(load.rowCount, 3)
  await assert.rejects(pipeline(Readable.from(['4,a\nfive,b\n']), into()), { code: '22P02' })
  async function* broken() {
    yield '4,a\n'
    throw new Error('the source broke')
  }
  await assert.rejects(pipeline(broken, into()), /the source broke/)
  assert.equal(await text(client.query(copyStreams.to('COPY (SELECT * FROM words ORDER BY n) TO STDOUT (FORMAT csv)'))), csv)
})

test('a statement is cancelled or times out', async (t) => {
  const [client, other] = [await connect(t), await connect(t)]
  const sleeping = assert.rejects(client.query('SELECT pg_sleep(60)'), { code: '57014' })
  const cancel = `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND state = 'active'`
  while ((await other.query(cancel, [client.processID])).rowCount === 0);
  await sleeping
  assert.deepEqual(await column(client, 'SELECT 1'), [1])
  await assert.rejects((await connect(t, { statement_timeout: 20 })).query('SELECT pg_sleep(60)'), { code: '57014' })
})

test('a pool loses no update', async (t) => {
  const pool = new pg.Pool()
  t.after(() => pool.end())
  await pool.query('CREATE TABLE counter (k int PRIMARY KEY, n int)')
  const add = () => pool.query('INSERT INTO counter VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET n = counter.n + 1', [1])
  await Promise.all(Array.from({ length: 40 }, add))
  assert.deepEqual(await column(pool, 'SELECT n FROM counter'), [40])
})

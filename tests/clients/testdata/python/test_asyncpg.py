import asyncio
import io
import unittest

import asyncpg

from common import COLUMNS, NULLS, ROW


class Asyncpg(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        # The test case's debug mode is slow, and complains of a busy machine.
        asyncio.get_running_loop().set_debug(False)
        self.conn = await asyncpg.connect()
        self.addAsyncCleanup(self.conn.close)

    async def rows(self, query, *args):
        return [tuple(row) for row in await self.conn.fetch(query, *args)]

    async def test_values(self):
        await self.conn.execute(f"CREATE TABLE kinds ({COLUMNS})")
        insert = f"INSERT INTO kinds VALUES ({', '.join(f'${i + 1}' for i in range(len(ROW)))})"
        self.assertEqual(await self.conn.execute(insert, *ROW), "INSERT 0 1")
        await self.conn.execute(insert, *NULLS)
        self.assertEqual(await self.conn.copy_records_to_table("kinds", records=[ROW, NULLS]), "COPY 2")
        self.assertEqual(await self.rows("SELECT * FROM kinds ORDER BY c0"), [ROW, ROW, NULLS, NULLS])
        self.assertEqual(await self.rows("SELECT $1::jsonb, $2::json, ROW(1, 'a'::text)", '{"a":1}', '{"a":1}'), [('{"a": 1}', '{"a":1}', (1, "a"))])
        await self.conn.set_type_codec("numeric", schema="pg_catalog", encoder=str, decoder=float)
        self.assertEqual(repr(await self.conn.fetchval("SELECT max(c7) FROM kinds")), "-12.5")

    async def test_parameters_are_inferred(self):
        await self.conn.execute("CREATE TABLE events (id bigint, at timestamptz, name varchar(9)); INSERT INTO events (id, name) VALUES (1, 'a'), (2, 'b'), (3, 'c')")
        statement = await self.conn.prepare("SELECT id, name FROM events WHERE id = ANY($1) AND name <> $2 OR at > $3 ORDER BY id LIMIT $4")
        self.assertEqual([p.name for p in statement.get_parameters()], ["int8[]", "text", "timestamptz", "int8"])
        self.assertEqual([(a.name, a.type.name) for a in statement.get_attributes()], [("id", "int8"), ("name", "varchar")])
        self.assertEqual(dict(await statement.fetchrow([1, 2, 3], "a", None, 5)), {"id": 2, "name": "b"})
        self.assertEqual(len(await statement.fetch([1, 2, 3], "a", None, 5)), 2)
        # fetchval reads one row and leaves the portal, but the whole statement takes effect.
        self.assertEqual(await self.conn.fetchval("UPDATE events SET name = $1 RETURNING name", "z"), "z")
        self.assertEqual(await self.rows("SELECT DISTINCT name FROM events"), [("z",)])

    async def test_a_changed_table_is_prepared_again(self):
        for kind, value in ("int", 1), ("text", "1"):
            await self.conn.execute(f"DROP TABLE IF EXISTS shifting; CREATE TABLE shifting AS SELECT 1::{kind} AS n")
            self.assertEqual(await self.rows("SELECT * FROM shifting"), [(value,)])

    async def test_transactions_and_batches(self):
        await self.conn.execute("CREATE TABLE ledger (n int PRIMARY KEY)")
        insert = "INSERT INTO ledger VALUES ($1)"
        with self.assertRaises(asyncpg.UniqueViolationError):
            await self.conn.executemany(insert, [[1], [2], [1]])
        async with self.conn.transaction(isolation="repeatable_read"):
            await self.conn.executemany(insert, [[n] for n in range(1000)])
            with self.assertRaises(asyncpg.DivisionByZeroError):
                async with self.conn.transaction():
                    await self.conn.execute("DELETE FROM ledger; SELECT 1 / 0")
            self.assertTrue(self.conn.is_in_transaction())
        self.assertEqual(await self.rows("SELECT count(*), max(n) FROM ledger"), [(1000, 999)])
        self.assertEqual([n for n, in await self.conn.fetchmany(insert + " RETURNING n", [[-1], [-2]])], [-1, -2])

    async def test_cursors(self):
        query = "SELECT n FROM generate_series(1, $1::int) n ORDER BY n"
        async with self.conn.transaction():
            cursor = await self.conn.cursor(query, 100)
            self.assertEqual(await cursor.forward(10), 10)
            self.assertEqual([n async for n, in self.conn.cursor(query, 3000)], list(range(1, 3001)))
            self.assertEqual([n for n, in await cursor.fetch(2)], [11, 12])

    async def test_copy(self):
        await self.conn.execute("CREATE TABLE words (n int, word text)")
        csv = 'n,word\n1,é😀\n2,"a,b"\n'.encode()
        self.assertEqual(await self.conn.copy_to_table("words", source=io.BytesIO(csv), format="csv", header=True), "COPY 2")
        await self.conn.copy_from_query("SELECT * FROM words WHERE n < $1 ORDER BY n", 3, output=(out := io.BytesIO()), format="csv", header=True)
        self.assertEqual(out.getvalue(), csv)
        await self.conn.copy_from_table("words", output=(out := io.BytesIO()), format="binary")
        self.assertEqual(await self.conn.copy_to_table("words", source=io.BytesIO(out.getvalue()), format="binary"), "COPY 2")

    async def test_a_timeout_cancels(self):
        with self.assertRaises(TimeoutError):
            await self.conn.execute("SELECT pg_sleep($1)", 3600, timeout=0.5)
        self.assertEqual(await self.conn.fetchval("SELECT 1"), 1)

    async def test_a_pool_resets_its_connections(self):
        async with asyncpg.create_pool(min_size=1, max_size=1, server_settings={"application_name": "pooled"}) as pool:
            pid = await pool.fetchval("SELECT pg_backend_pid(), set_config('application_name', 'changed', false)")
            self.assertEqual(tuple(await pool.fetchrow("SELECT pg_backend_pid(), current_setting('application_name')")), (pid, "pooled"))
        async with asyncpg.create_pool() as pool:
            await pool.execute("CREATE TABLE counter AS SELECT 0 AS n")
            await asyncio.gather(*(pool.execute("UPDATE counter SET n = n + $1", 1) for _ in range(30)))
            self.assertEqual(await pool.fetchval("TABLE counter"), 30)

import contextlib
import io
import unittest

import psycopg2
from psycopg2 import errors, extras, pool

from common import COLUMNS, NULLS, ROW, cancel_sleep

extras.register_uuid()


class Psycopg2(unittest.TestCase):
    def setUp(self):
        self.conn, self.other = (self.enterContext(contextlib.closing(psycopg2.connect(""))) for _ in range(2))
        self.other.autocommit = True
        self.cursor = self.conn.cursor()

    def rows(self, query, params=None, conn=None):
        with (conn or self.conn).cursor() as cursor:
            cursor.execute(query, params)
            return [tuple(bytes(value) if isinstance(value, memoryview) else value for value in row) for row in cursor]

    def test_values(self):
        self.cursor.execute(f"CREATE TABLE kinds ({COLUMNS})")
        self.cursor.execute("INSERT INTO kinds VALUES %s, %s", [ROW, NULLS])
        self.assertEqual(self.rows("SELECT * FROM kinds ORDER BY c0"), [ROW, NULLS])
        self.assertEqual(self.rows("SELECT c2 FROM kinds WHERE c2 IN %s AND c2 = ANY(%s) AND c1 < %s", [(7, 8), [7], -1]), [(7,)])
        self.assertEqual(self.rows("SELECT %s::jsonb", [extras.Json({"a": ["é\\"]})]), [({"a": ["é\\"]},)])
        self.cursor.execute("SELECT c7, c10 FROM kinds")
        self.assertEqual([(c.type_code, c.internal_size, c.precision, c.scale) for c in self.cursor.description], [(1700, 12, 12, 3), (1043, 5, None, None)])

    def test_transactions(self):
        self.cursor.execute("CREATE TABLE ledger (n int)")
        self.conn.rollback()
        with self.conn:
            self.cursor.execute("CREATE TABLE ledger (n int PRIMARY KEY, note text NOT NULL DEFAULT ''); INSERT INTO ledger VALUES (1); SAVEPOINT s")
            with self.assertRaises(errors.NotNullViolation) as caught:
                self.cursor.execute("INSERT INTO ledger VALUES (2, NULL)")
            self.assertEqual((caught.exception.diag.table_name, caught.exception.diag.column_name), ("ledger", "note"))
            self.assertRaises(errors.InFailedSqlTransaction, self.cursor.execute, "SELECT 1")
            self.cursor.execute("ROLLBACK TO SAVEPOINT s")
        self.assertRaises(errors.UniqueViolation, self.rows, "INSERT INTO ledger VALUES (2); INSERT INTO ledger VALUES (1)", conn=self.other)

        self.conn.set_session(isolation_level="REPEATABLE READ")
        self.assertEqual(self.rows("SELECT n FROM ledger"), [(1,)])
        self.assertEqual(self.rows("UPDATE ledger SET note = 'a' RETURNING n", conn=self.other), [(1,)])
        self.assertRaises(errors.SerializationFailure, self.cursor.execute, "UPDATE ledger SET note = 'b'")

        self.other.set_session(readonly=True)
        self.assertRaises(errors.ReadOnlySqlTransaction, self.rows, "DELETE FROM ledger", conn=self.other)
        self.other.reset()
        self.assertEqual(self.rows("SHOW transaction_read_only", conn=self.other), [("off",)])

    def test_batches(self):
        self.cursor.execute("CREATE TABLE items (id serial PRIMARY KEY, n int)")
        self.assertEqual(extras.execute_values(self.cursor, "INSERT INTO items (n) VALUES %s RETURNING id", [[0], [0]], fetch=True), [(1,), (2,)])
        extras.execute_batch(self.cursor, "INSERT INTO items (n) VALUES (%s)", [[n] for n in range(250)])
        self.cursor.executemany("DELETE FROM items WHERE n = %s", [[0], [1], [-1]])
        self.assertEqual(self.cursor.rowcount, 4)
        extras.execute_values(self.cursor, "UPDATE items SET n = v.n FROM (VALUES %s) v (id, n) WHERE items.id = v.id", [(5, 1000), (6, 2000)])
        self.cursor.execute("PREPARE above (int) AS SELECT count(*), max(n) FROM items WHERE n > $1")
        self.assertEqual(self.rows("EXECUTE above (%s)", [0]), [(248, 2000)])

    def test_named_cursor(self):
        with self.conn.cursor("pages") as cursor:
            cursor.execute("SELECT n FROM generate_series(1, %s) n ORDER BY n", [5000])
            self.assertEqual(cursor.fetchone(), (1,))
            self.assertEqual(self.rows("SELECT 'between'"), [("between",)])
            self.assertEqual([n for n, in cursor], list(range(2, 5001)))

    def test_copy(self):
        self.cursor.execute("CREATE TABLE words (n int, word text)")
        self.cursor.copy_from(io.BytesIO("é😀|1\n-|2\n".encode()), "words", sep="|", null="-", columns=["word", "n"], size=1)
        self.cursor.copy_expert("COPY words FROM STDIN WITH CSV HEADER DELIMITER AS ';'", io.StringIO('n;word\n3;"a\tb"\n'))
        self.cursor.copy_to(out := io.StringIO(), "words")
        self.assertEqual(sorted(out.getvalue().splitlines()), ["1\té😀", "2\t\\N", "3\ta\\tb"])
        self.assertRaises(errors.BadCopyFileFormat, self.cursor.copy_from, io.StringIO("4\n"), "words")

    def test_cancel(self):
        self.assertRaises(errors.QueryCanceled, cancel_sleep, self.conn, self.other)
        self.conn.rollback()
        self.assertEqual(self.rows("SELECT 1"), [(1,)])

    def test_a_pool_rolls_back_what_it_is_given(self):
        connections = pool.SimpleConnectionPool(1, 1, "")
        self.addCleanup(connections.closeall)
        conn = connections.getconn()
        conn.cursor().execute("CREATE TABLE forgotten (n int)")
        connections.putconn(conn)
        self.assertEqual(self.rows("SELECT to_regclass('forgotten'), pg_backend_pid()", conn=connections.getconn()), [(None, conn.get_backend_pid())])

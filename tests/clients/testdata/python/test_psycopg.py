import concurrent.futures
import unittest

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.types import TypeInfo
from psycopg.types.json import Json, Jsonb
from psycopg_pool import ConnectionPool

from common import COLUMNS, NULLS, ROW, cancel_sleep


class Psycopg(unittest.TestCase):
    def setUp(self):
        self.conn = self.enterContext(psycopg.connect())
        self.other = self.enterContext(psycopg.connect(autocommit=True))

    def column(self, query, params=None, conn=None):
        return [row[0] for row in (conn or self.conn).execute(query, params)]

    def test_connection(self):
        self.assertTrue(self.conn.pgconn.ssl_in_use)
        self.assertGreaterEqual(self.conn.info.server_version, 150000)
        self.assertEqual(self.column("SELECT pg_backend_pid()"), [self.conn.info.backend_pid])
        self.conn.execute("SET TimeZone = 'Asia/Seoul'")
        self.assertEqual(self.conn.info.timezone.key, "Asia/Seoul")
        self.conn.rollback()
        self.assertEqual(self.conn.info.parameter_status("TimeZone"), "UTC")
        self.assertEqual(TypeInfo.fetch(self.conn, "numeric").array_oid, 1231)
        self.assertIsNone(TypeInfo.fetch(self.conn, "hstore"))
        with self.assertRaisesRegex(psycopg.OperationalError, "password authentication failed"):
            psycopg.connect(password="wrong")

    def test_values(self):
        self.conn.execute(f"CREATE TABLE kinds ({COLUMNS})")
        for mark in "%s", "%t", "%b":
            for row in ROW, NULLS:
                self.conn.execute(f"INSERT INTO kinds VALUES ({', '.join([mark] * len(ROW))})", row)
        for binary in False, True:
            self.assertEqual(self.conn.execute("SELECT * FROM kinds ORDER BY c0", binary=binary).fetchall(), [ROW] * 3 + [NULLS] * 3)
            document = {"a": [1, None, "é"]}
            self.assertEqual(self.conn.execute("SELECT %s, %b", [Json(document), Jsonb(document)], binary=binary).fetchone(), (document, document))
        self.assertEqual(self.column("SELECT count(*) FROM kinds WHERE c2 = ANY(%s) AND c3 > %s AND c14 < %s LIMIT %s", [[7, 8], 1, "2000-01-01", 1]), [3])
        self.assertEqual(self.column("SELECT typname FROM pg_type WHERE oid = %s", [23]), ["int4"])
        described = self.conn.execute("SELECT c7, c10 FROM kinds").description
        self.assertEqual([(c.name, c.type_display) for c in described], [("c7", "numeric(12,3)"), ("c10", "varchar(5)")])

    def test_transactions(self):
        self.conn.execute("CREATE TABLE ledger (n int PRIMARY KEY)")
        self.conn.execute("INSERT INTO ledger VALUES (1)")
        self.assertRaises(errors.UndefinedTable, self.other.execute, "TABLE ledger")
        with self.assertRaises(errors.UniqueViolation) as caught, self.conn.transaction():
            self.conn.execute("INSERT INTO ledger VALUES (2)")
            self.conn.execute("INSERT INTO ledger VALUES (1)")
        self.assertEqual((caught.exception.diag.constraint_name, caught.exception.diag.message_detail), ("ledger_pkey", "Key (n)=(1) already exists."))
        self.conn.commit()
        self.assertEqual(self.column("TABLE ledger", conn=self.other), [1])

        self.conn.isolation_level, self.conn.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        self.assertEqual(self.column("TABLE ledger"), [1])
        self.other.execute("DELETE FROM ledger")
        self.assertEqual(self.column("TABLE ledger"), [1])
        self.assertRaises(errors.ReadOnlySqlTransaction, self.conn.execute, "DELETE FROM ledger")
        self.assertEqual(self.conn.info.transaction_status, TransactionStatus.INERROR)
        self.assertRaises(errors.InFailedSqlTransaction, self.conn.execute, "SELECT 1")

    def test_errors_name_the_broken_rule(self):
        self.other.execute("CREATE TABLE strict (k int PRIMARY KEY, n int NOT NULL CONSTRAINT positive CHECK (n > 0), note text); INSERT INTO strict VALUES (1, 1)")
        for statement, column, constraint in [
            ("INSERT INTO strict VALUES (1, 1)", None, "strict_pkey"),
            ("UPDATE strict SET n = NULL", "n", None),
            ("UPDATE strict SET n = 0", None, "positive"),
            ("ALTER TABLE strict ALTER note SET NOT NULL", "note", None),
            ("ALTER TABLE strict ADD CONSTRAINT large CHECK (n > 9)", None, "large"),
        ]:
            with self.subTest(statement):
                with self.assertRaises(psycopg.IntegrityError) as caught:
                    self.other.execute(statement)
                diag = caught.exception.diag
                self.assertEqual((diag.table_name, diag.column_name, diag.constraint_name), ("strict", column, constraint))

    def test_repeated_queries_are_prepared_until_a_rollback(self):
        prepared = "SELECT count(*) FROM pg_prepared_statements"
        for _ in range(2):
            self.assertEqual([self.column("SELECT %s + 1", [n])[0] for n in range(8)], list(range(1, 9)))
            self.assertEqual(self.column(prepared), [1])
            self.conn.rollback()
            self.assertEqual(self.column(prepared), [0])

    def test_batches(self):
        self.other.execute("CREATE TABLE items (id int GENERATED ALWAYS AS IDENTITY, n int PRIMARY KEY)")
        cursor, insert = self.conn.cursor(), "INSERT INTO items (n) VALUES (%s)"
        cursor.executemany(insert + " RETURNING id, n", [[-1], [-2]], returning=True)
        self.assertEqual((cursor.fetchall(), cursor.nextset(), cursor.fetchall()), ([(1, -1)], True, [(2, -2)]))
        cursor.executemany(insert, [[n] for n in range(500)])
        self.assertEqual(cursor.rowcount, 500)
        self.conn.commit()
        self.assertRaises(errors.UniqueViolation, self.other.cursor().executemany, insert, [[500], [0], [501]])
        with self.conn.pipeline():
            self.conn.execute("DELETE FROM items WHERE n < %s", [0])
            self.assertEqual(self.conn.execute("SELECT count(*), max(n) FROM items").fetchone(), (500, 499))

    def test_server_side_cursors(self):
        with self.conn.cursor("pages") as cursor:
            cursor.execute("SELECT n FROM generate_series(1, %s::int) n ORDER BY n", [5000])
            self.assertEqual(cursor.description[0].name, "n")
            self.assertEqual(cursor.fetchmany(2), [(1,), (2,)])
            cursor.scroll(8)
            self.assertEqual([n for n, in cursor], list(range(11, 5001)))
        with self.conn.cursor("held", withhold=True, binary=True) as cursor:
            cursor.execute("VALUES (1), (2)")
            self.conn.commit()
            self.assertEqual(cursor.fetchall(), [(1,), (2,)])

    def test_copy(self):
        cursor = self.conn.cursor()
        cursor.execute(f"CREATE TABLE copied ({COLUMNS})")
        # psycopg can write no bpchar (1042), which looks like text.
        types = ["text" if column.type_code == 1042 else column.type_code for column in cursor.execute("TABLE copied").description]
        for options in "", "(FORMAT binary)":
            with cursor.copy(f"COPY copied FROM STDIN {options}") as copy:
                copy.set_types(types)
                copy.write_row(ROW)
                copy.write_row(NULLS)
            self.assertEqual(cursor.rowcount, 2)
            with cursor.copy(f"COPY (SELECT * FROM copied ORDER BY c0) TO STDOUT {options}") as copy:
                copy.set_types(types)
                self.assertEqual(list(copy.rows()), [ROW, NULLS])
            cursor.execute("TRUNCATE copied")
        with self.assertRaises(KeyError), self.conn.transaction(), cursor.copy("COPY copied (c2) FROM STDIN") as copy:
            copy.write("1\n")
            raise KeyError
        self.assertEqual(self.column("TABLE copied"), [])

    def test_cancel(self):
        self.assertRaises(errors.QueryCanceled, cancel_sleep, self.conn, self.other)
        self.conn.rollback()
        self.assertEqual(self.column("SELECT 1"), [1])

    def test_pool(self):
        self.other.execute("CREATE TABLE counter (k int PRIMARY KEY, n int); INSERT INTO counter VALUES (1, 0)")
        with ConnectionPool(check=ConnectionPool.check_connection) as pool, concurrent.futures.ThreadPoolExecutor(4) as threads:

            def add(_):
                with pool.connection() as conn:
                    (n,) = self.column("SELECT n FROM counter WHERE k = 1 FOR UPDATE", conn=conn)
                    conn.execute("UPDATE counter SET n = %s WHERE k = 1", [n + 1])

            list(threads.map(add, range(40)))
        self.assertEqual(self.column("SELECT n FROM counter"), [40])

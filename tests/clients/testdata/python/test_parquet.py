import datetime as dt
import io
import pathlib
import tempfile
import unittest
import uuid
from decimal import Decimal

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

NAN, INF = float("nan"), float("inf")
MOMENTS = [dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2024, 2, 29, 12)]
INSTANTS = [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS]
WIDE = [Decimal("9" * 28 + "." + "9" * 10), Decimal("-" + "9" * 28 + "." + "9" * 10), Decimal("1e-10")]

# Each has Troupe's type, Arrow's, and values.
COLUMNS = {
    "flag": ("boolean", pa.bool_(), [True, False, False]),
    "i8": ("tinyint", pa.int8(), [-128, 127]),
    "i16": ("smallint", pa.int16(), [-32768, 32767]),
    "i32": ("integer", pa.int32(), [-(2**31), 2**31 - 1]),
    "i64": ("bigint", pa.int64(), [-(2**63), 2**63 - 1]),
    "u8": ("smallint", pa.uint8(), [0, 255]),
    "u16": ("integer", pa.uint16(), [65535]),
    "u32": ("bigint", pa.uint32(), [2**32 - 1]),
    "u64": ("numeric(20,0)", pa.uint64(), [1, 2**64 - 1]),
    "f32": ("real", pa.float32(), [1.5, NAN, -INF]),
    "f64": ("double precision", pa.float64(), [0.1, NAN, INF, -1e300]),
    "d9": ("numeric(9,2)", pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    "d18": ("numeric(18,3)", pa.decimal128(18, 3), [Decimal("999999999999999.999"), Decimal("-1.000")]),
    "d38": ("numeric(38,10)", pa.decimal128(38, 10), WIDE),
    "day": ("date", pa.date32(), [dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "t_ms": ("time", pa.time32("ms"), [dt.time(1, 2, 3, 4000)]),
    "t_us": ("time", pa.time64("us"), [dt.time(23, 59, 59, 999999)]),
    "ts_ms": ("timestamp", pa.timestamp("ms"), MOMENTS),
    "ts_us": ("timestamp", pa.timestamp("us"), MOMENTS),
    "ts_ns": ("timestamp", pa.timestamp("ns"), MOMENTS),
    "tz_us": ("timestamptz", pa.timestamp("us", "UTC"), INSTANTS),
    "tz_ns": ("timestamptz", pa.timestamp("ns", "UTC"), INSTANTS),
    "word": ("text", pa.string(), ["", "é\n😀", "long " * 70]),
    "blob": ("bytea", pa.binary(), [b"", b"\x00\xff"]),
    "id": ("uuid", pa.uuid(), [uuid.UUID(int=2**127 + 1), uuid.UUID(int=2)]),
    "ints": ("integer[]", pa.list_(pa.int32()), [[], [None], [1, None, 3]]),
    "words": ("text[]", pa.list_(pa.string()), [["a", "", None], []]),
    "prices": ("numeric(38,10)[]", pa.list_(pa.decimal128(38, 10)), [WIDE]),
    "times": ("timestamptz[]", pa.list_(pa.timestamp("us", "UTC")), [INSTANTS]),
}
ROWS = 300


def cycled(values):
    return [(values + [None])[row % (len(values) + 1)] for row in range(ROWS)]


VALUES = {"n": list(range(ROWS))} | {name: cycled(values) for name, (_, _, values) in COLUMNS.items()}
TABLE = pa.table({"n": pa.array(VALUES["n"])} | {name: pa.array(VALUES[name], arrow) for name, (_, arrow, _) in COLUMNS.items()})
DEFINITION = ", ".join(["n bigint"] + [f"{name} {sql}" for name, (sql, _, _) in COLUMNS.items()])


def by_pyarrow(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


class Parquet(unittest.TestCase):
    def setUp(self):
        self.conn = self.enterContext(psycopg.connect(autocommit=True))
        self.duck = self.enterContext(duckdb.connect(config={"autoinstall_known_extensions": False}))
        self.path = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())) / "t.parquet"

    def by_duckdb(self, query, options=""):
        self.duck.execute(f"COPY ({query}) TO '{self.path}' (FORMAT parquet {options})")
        return self.path.read_bytes()

    def by_troupe(self, query, options=""):
        with self.conn.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT parquet {options})") as copy:
            self.path.write_bytes(b"".join(copy))

    def load(self, data, definition=DEFINITION, select="*"):
        self.conn.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t ({definition})")
        with self.conn.cursor().copy("COPY t FROM STDIN (FORMAT parquet)") as copy:
            copy.write(data)
        cursor = self.conn.execute(f"SELECT {select} FROM t ORDER BY n")
        return dict(zip((column.name for column in cursor.description), map(list, zip(*cursor.fetchall()))))

    def check(self, got, want=VALUES):
        self.assertEqual(list(got), list(want))
        for name in want:
            self.assertEqual(*(["NaN" if value != value else value for value in side[name]] for side in (got, want)), name)

    def test_pyarrow_codecs(self):
        for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
            for version in ["1.0", "2.0"]:
                with self.subTest(codec=codec, version=version):
                    options = dict(row_group_size=200, data_page_size=1, write_batch_size=70, write_page_checksum=True)
                    self.check(self.load(by_pyarrow(TABLE, compression=codec, data_page_version=version, **options)))

    def test_pyarrow_encodings(self):
        def each(encoding, names):
            return dict(use_dictionary=False, column_encoding=dict.fromkeys(names.split(), encoding))

        for options in [
            dict(use_dictionary=False, store_decimal_as_integer=True, use_compliant_nested_type=False),
            dict(dictionary_pagesize_limit=16, write_batch_size=10),
            dict(use_deprecated_int96_timestamps=True),
            each("DELTA_BINARY_PACKED", "n i32 i64 u32 u64 day ts_ns ints.list.element"),
            each("DELTA_LENGTH_BYTE_ARRAY", "word blob"),
            each("DELTA_BYTE_ARRAY", "word blob d38 id words.list.element"),
            each("BYTE_STREAM_SPLIT", "n i32 f32 f64 d38"),
            each("RLE", "flag"),
        ]:
            with self.subTest(options):
                self.check(self.load(by_pyarrow(TABLE, **options)))

    def test_pyarrow_nested_and_odd_types(self):
        point = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])
        want = {
            "n": [1, 2, 3],
            "point": [{"x": 1.5, "tags": ["a", None]}, None, {"x": None, "tags": []}],
            "pairs": [{"a": [1], "b": None}, {}, None],
            "grid": [[[1, 2], [], None], None, []],
            "half": [1.5, None, -2048.0],
            "kind": ["a", "b", "a"],
            "nothing": [None] * 3,
        }
        kinds = [pa.int8(), point, pa.map_(pa.string(), pa.list_(pa.int8())), pa.list_(pa.list_(pa.int64())), pa.float16(), pa.dictionary(pa.int8(), pa.string()), pa.null()]
        table = pa.table(want, pa.schema(zip(want, kinds))).append_column("unread", pa.array([1, 2, 3], pa.decimal256(76)))
        self.check(self.load(by_pyarrow(table), "n int, point jsonb, pairs jsonb, grid jsonb, half real, kind text, nothing date"), want)

    def test_nanoseconds_round_as_text_does(self):
        nanos = [0, 499, 500, 1500, 2500, 123456500, 999999500]
        table = pa.table({"n": nanos, "at": pa.array(nanos, pa.timestamp("ns")), "spelled": [f"1970-01-01 00:00:00.{n:09}" for n in nanos]})
        got = self.load(by_pyarrow(table), "n int, at timestamp, spelled timestamp")
        self.assertEqual(got["at"], got["spelled"])

    def test_duckdb_codecs(self):
        self.duck.register("arrow", TABLE)
        for codec in ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]:
            for options in ["", ", PARQUET_VERSION V2, DICTIONARY_SIZE_LIMIT 1"]:
                with self.subTest(codec=codec, options=options):
                    self.check(self.load(self.by_duckdb("FROM arrow", f", COMPRESSION {codec} {options}")))

    def test_duckdb_types(self):
        data = self.by_duckdb("""SELECT 1 AS n, INTERVAL '14 months 3 days 4.5 seconds' AS span, 'b'::ENUM('a', 'b') AS kind, '{"a": 1}'::JSON AS doc,
            MAP {1: {'at': DATE '2024-01-02'}} AS pairs, [[1, 2], [3, 4]] AS grid, 'infinity'::DATE AS day, '-infinity'::TIMESTAMP AS at""")
        got = self.load(data, "n int, span interval, kind text, doc jsonb, pairs jsonb, grid int[], day date, at timestamp", "n, span::text, kind, doc, pairs, grid, day::text, at::text")
        self.assertEqual([values[0] for values in got.values()], [1, "1 year 2 mons 3 days 00:00:04.5", "b", {"a": 1}, {"1": {"at": "2024-01-02"}}, [[1, 2], [3, 4]], "infinity", "-infinity"])

    def test_both_read_what_troupe_writes(self):
        self.load(by_pyarrow(TABLE))
        self.duck.execute("SET arrow_lossless_conversion = true")
        for codec, name in {"": "SNAPPY", "zstd": "ZSTD", "gzip": "GZIP", "none": "UNCOMPRESSED"}.items():
            # A few rows get no dictionary.
            for rows in [ROWS, 5, 0]:
                with self.subTest(codec=codec, rows=rows):
                    self.by_troupe(f"SELECT * FROM t ORDER BY n LIMIT {rows}", codec and f", COMPRESSION {codec}")
                    want, file = {name: values[:rows] for name, values in VALUES.items()}, pq.ParquetFile(self.path, page_checksum_verification=True)
                    self.check(file.read().to_pydict(), want)
                    self.check(self.duck.sql(f"FROM '{self.path}'").to_arrow_table().to_pydict(), want)
                    self.assertTrue(rows == 0 or file.metadata.row_group(0).column(0).compression == name)

    def test_statistics(self):
        self.load(by_pyarrow(TABLE))
        self.by_troupe("SELECT flag, i64, d9, d38, day, ts_us, blob, f64 FROM t")
        group = pq.read_metadata(self.path).row_group(0)
        *bounded, with_nan = (group.column(i) for i in range(group.num_columns))
        for column in bounded:
            values, stats = COLUMNS[column.path_in_schema][2], column.statistics
            self.assertEqual((stats.min, stats.max, stats.null_count), (min(values), max(values), VALUES[column.path_in_schema].count(None)))
        self.assertFalse(with_nan.statistics.has_min_max)

    def test_many_pages_and_groups(self):
        self.by_troupe("SELECT n, n % 7 AS few, n::numeric / 4 AS part, 'row ' || n AS word, ARRAY[n, NULL] AS pair FROM generate_series(1, 200000) AS n")
        self.assertEqual(pq.read_metadata(self.path).num_row_groups, 2)
        check = "SELECT count(*) AS n FROM {} WHERE n > 1000 AND few = n % 7 AND part * 4 = n AND word = 'row ' || n AND pair[1] = n AND pair[2] IS NULL"
        self.duck.register("arrow", pq.ParquetFile(self.path).read())
        for source in [f"'{self.path}'", "arrow"]:
            self.assertEqual(self.duck.sql(check.format(source)).fetchall(), [(199000,)])
        for data in [by_pyarrow(pq.ParquetFile(self.path).read()), self.by_duckdb("FROM arrow", ", PARQUET_VERSION V2")]:
            self.load(data, "n int, few int, part numeric(9,2), word text, pair int[]", "count(*) AS n")
            self.assertEqual(self.conn.execute(check.format("t")).fetchall(), [(199000,)])

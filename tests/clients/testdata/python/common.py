"""What the tests of Python's drivers share."""

import concurrent.futures
import datetime as dt
from decimal import Decimal
from uuid import UUID

MOMENT = dt.datetime(2024, 2, 29, 23, 59, 58, 123456)

# Each value comes back from a column of its type as it went in.
VALUES = [
    ("boolean", True),
    ("smallint", -32768),
    ("integer", 7),
    ("bigint", 2**63 - 1),
    ("real", 1.5),
    ("double precision", 0.1),
    ("double precision", float("-inf")),
    ("numeric(12,3)", Decimal("-12.500")),
    ("numeric", Decimal("123456789012345678901234567890.0001")),
    ("text", "'é' \"😀\" \\ %s\t\n"),
    ("varchar(5)", ""),
    ("char(3)", "abc"),
    ("bytea", b"\0\\\xff"),
    ("uuid", UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")),
    ("date", dt.date(1969, 7, 20)),
    ("timestamp", MOMENT),
    ("timestamptz", MOMENT.replace(tzinfo=dt.timezone(dt.timedelta(hours=5, minutes=30)))),
    ("time", MOMENT.time()),
    ("interval", dt.timedelta(days=-1, seconds=5, microseconds=6)),
    ("integer[]", [[1, 2], [3, None]]),
    ("bigint[]", [1, 2**40]),
    ("text[]", ["a,b", '"', None, "NULL", ""]),
    ("text[]", []),
    ("numeric[]", [Decimal("1.10")]),
    ("date[]", [dt.date(2000, 1, 1)]),
]
COLUMNS = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(VALUES))
ROW = tuple(value for _, value in VALUES)
NULLS = (None,) * len(ROW)


def cancel_sleep(sleeper, watcher):
    """Sleeps on one connection, and cancels that once the other, which must autocommit, sees it."""
    pid, watch = sleeper.info.backend_pid, watcher.cursor()
    with concurrent.futures.ThreadPoolExecutor() as threads:
        sleeping = threads.submit(sleeper.cursor().execute, "SELECT pg_sleep(60)")
        while watch.rowcount < 1 and not sleeping.done():
            watch.execute("SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND query LIKE '%%sleep%%'", [pid])
        sleeper.cancel()
        sleeping.result()

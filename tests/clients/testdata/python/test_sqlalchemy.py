import datetime as dt
import unittest
import warnings
from decimal import Decimal

import pandas as pd
import sqlalchemy as sa
from pandas.testing import assert_frame_equal
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql


class Base(orm.DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    __table_args__ = (sa.CheckConstraint("amount >= 0.00", name="positive"), sa.Index("by_status", "status", "placed"), {"comment": "What was bought"})
    id = orm.mapped_column(sa.Integer, primary_key=True)
    status = orm.mapped_column(sa.String(10), nullable=False, server_default="new", comment="new or paid")
    amount = orm.mapped_column(sa.Numeric(10, 2))
    placed = orm.mapped_column(sa.DateTime(timezone=True), server_default=sa.func.now())
    tags = orm.mapped_column(postgresql.ARRAY(sa.Text))
    extra = orm.mapped_column(postgresql.JSONB)


class OnPsycopg(unittest.TestCase):
    url = "postgresql+psycopg://"

    def setUp(self):
        warnings.simplefilter("error", sa.exc.SAWarning)
        self.engine = sa.create_engine(self.url, pool_pre_ping=True)
        self.addCleanup(self.engine.dispose)
        Base.metadata.create_all(self.engine)
        self.addCleanup(Base.metadata.drop_all, self.engine)

    def test_pandas(self):
        frame = pd.DataFrame({
            "n": range(1200),
            "ratio": [0.1, None, -2.5] * 400,
            "Mixed Case": ["é'%", None, ""] * 400,
            "flag": [True, False] * 600,
            "at": pd.date_range("2024-02-28", periods=1200, freq="90min"),
            "zoned": pd.date_range("2024-02-28", periods=1200, freq="D", tz="UTC"),
        })
        for _ in range(2):
            frame[:1100].to_sql("frame", self.engine, index=False, if_exists="replace")
        frame[1100:].to_sql("frame", self.engine, index=False, if_exists="append", method="multi", chunksize=50)
        self.assertRaisesRegex(ValueError, "already exists", frame.to_sql, "frame", self.engine)
        assert_frame_equal(pd.read_sql("frame", self.engine).sort_values("n", ignore_index=True), frame)
        assert_frame_equal(pd.read_sql("SELECT * FROM frame WHERE n < %(n)s ORDER BY n", self.engine, params={"n": 6}), frame[:6])
        with self.engine.connect().execution_options(stream_results=True) as conn:
            self.assertEqual([len(chunk) for chunk in pd.read_sql(sa.text("SELECT * FROM frame"), conn, chunksize=500)], [500, 500, 200])

        frame[:6].to_sql("frame", self.engine, if_exists="replace")
        assert_frame_equal(pd.read_sql_table("frame", self.engine, index_col="index").sort_index().rename_axis(None), frame[:6])

    def test_reflection(self):
        with self.engine.begin() as conn:
            conn.exec_driver_sql("""CREATE SCHEMA shop; CREATE VIEW shop.one AS SELECT 1 AS n;
                CREATE TABLE shop.lines (b bigint GENERATED ALWAYS AS IDENTITY (START WITH 5), a uuid, PRIMARY KEY (a, b))""")
        inspector = sa.inspect(self.engine)
        self.assertLessEqual({"public", "shop"}, set(inspector.get_schema_names()))
        self.assertEqual((inspector.get_table_names("shop"), inspector.get_view_names("shop")), (["lines"], ["one"]))
        self.assertEqual((inspector.has_table("orders"), inspector.has_table("lines"), inspector.has_sequence("orders_id_seq")), (True, False, True))
        self.assertEqual([(c["name"], c["type"].compile(self.engine.dialect), c["nullable"], c["default"], c["comment"]) for c in inspector.get_columns("orders")], [
            ("id", "INTEGER", False, "nextval('orders_id_seq'::regclass)", None),
            ("status", "VARCHAR(10)", False, "'new'::character varying", "new or paid"),
            ("amount", "NUMERIC(10, 2)", True, None, None),
            ("placed", "TIMESTAMP WITH TIME ZONE", True, "now()", None),
            ("tags", "TEXT[]", True, None, None),
            ("extra", "JSONB", True, None, None),
        ])
        self.assertEqual([(i["name"], i["column_names"], i["unique"]) for i in inspector.get_indexes("orders")], [("by_status", ["status", "placed"], False)])
        self.assertEqual([(c["name"], c["sqltext"]) for c in inspector.get_check_constraints("orders")], [("positive", "amount >= 0.00")])
        self.assertEqual(inspector.get_table_comment("orders"), {"text": "What was bought"})
        self.assertEqual((inspector.get_foreign_keys("orders"), inspector.get_unique_constraints("orders"), inspector.get_enums()), ([], [], []))
        self.assertEqual(inspector.get_view_definition("one", "shop").split(), "SELECT 1 AS n;".split())

        shop = sa.MetaData(schema="shop")
        shop.reflect(self.engine, views=True)
        lines = shop.tables["shop.lines"]
        self.assertEqual((lines.primary_key.name, lines.primary_key.columns.keys()), ("lines_pkey", ["a", "b"]))
        self.assertEqual((lines.c.b.identity.always, lines.c.b.identity.start), (True, 5))
        self.assertEqual(shop.tables["shop.one"].columns.keys(), ["n"])
        with self.engine.begin() as conn:
            conn.execute(sa.schema.DropSchema("shop", cascade=True))

    def test_objects(self):
        with orm.Session(self.engine) as session:
            orders = [Order(amount=Decimal(n), tags=["a", str(n)], extra={"n": n}) for n in range(5)]
            session.add_all(orders)
            session.commit()
            self.assertEqual([(o.id, o.status, o.amount) for o in orders], [(n + 1, "new", n) for n in range(5)])
            self.assertLess(abs(orders[0].placed - dt.datetime.now(dt.UTC)), dt.timedelta(hours=1))
            with self.assertRaises(sa.exc.IntegrityError), session.begin_nested():
                orders[0].amount = -1
            session.get(Order, 2, with_for_update=True).status = "paid"
            session.delete(orders[2])
            upsert = postgresql.insert(Order).values(id=4, status="paid")
            session.execute(upsert.on_conflict_do_update(index_elements=[Order.id], set_={"status": upsert.excluded.status}))
            session.commit()
            self.assertEqual(session.execute(sa.select(Order.status, sa.func.sum(Order.amount)).group_by(Order.status).order_by(Order.status)).all(), [("new", 4), ("paid", 4)])
            self.assertEqual(session.scalars(sa.select(Order.id).where(Order.tags.contains(["4"]), Order.extra["n"].as_integer() == 4).limit(1)).all(), [5])

    def test_isolation_levels(self):
        with self.engine.connect().execution_options(isolation_level="REPEATABLE READ") as conn:
            self.assertEqual((conn.default_isolation_level, conn.get_isolation_level()), ("READ COMMITTED", "REPEATABLE READ"))


class OnPsycopg2(OnPsycopg):
    url = "postgresql+psycopg2://"

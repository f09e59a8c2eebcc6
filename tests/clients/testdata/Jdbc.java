import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import org.postgresql.PGConnection;
import org.postgresql.ds.PGConnectionPoolDataSource;

/** Runs each method whose name starts with "test" on a connection of its own. */
public class Jdbc {
    static final String URL = "jdbc:postgresql://%s:%s/%s?user=%s&password=%s".formatted(
        System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE"), System.getenv("PGUSER"), System.getenv("PGPASSWORD"));
    /** The driver prepares a statement, and asks for binary results, from its sixth use on. */
    static final int PAST_THRESHOLD = 7;

    public static void main(String[] args) throws Exception {
        int failures = 0;
        for (var method : Jdbc.class.getDeclaredMethods()) {
            if (method.getName().startsWith("test")) {
                try (var conn = DriverManager.getConnection(URL)) {
                    method.invoke(null, conn);
                    System.out.println("ok " + method.getName());
                } catch (java.lang.reflect.InvocationTargetException e) {
                    failures++;
                    e.getCause().printStackTrace();
                }
            }
        }
        System.exit(failures);
    }

    static void expect(Object got, Object want) {
        if (!Objects.deepEquals(got, want)) {
            throw new AssertionError("got %s; want %s".formatted(got, want));
        }
    }

    static void expectState(String state, Callable<?> action) throws Exception {
        try {
            action.call();
        } catch (SQLException e) {
            expect(e.getSQLState(), state);
            return;
        }
        throw new AssertionError("got no error; want " + state);
    }

    static int run(Connection conn, String sql) throws SQLException {
        return conn.createStatement().executeUpdate(sql);
    }

    /** Prints the named columns, or else the first, of every row. */
    static String show(ResultSet rows, String... columns) throws SQLException {
        var lines = new StringJoiner(" | ");
        while (rows.next()) {
            var line = new StringJoiner(" ");
            for (var column : columns) {
                line.add(rows.getString(column));
            }
            lines.add(columns.length == 0 ? rows.getString(1) : line.toString());
        }
        return lines.toString();
    }

    static String query(Connection conn, String sql) throws SQLException {
        return show(conn.createStatement().executeQuery(sql));
    }

    static void testConnection(Connection conn) throws Exception {
        expect(conn.isValid(60), true);
        expect(query(conn, "SHOW TimeZone"), TimeZone.getDefault().getID());
        expect(query(conn, "SHOW application_name"), "PostgreSQL JDBC Driver");
        conn.setClientInfo("ApplicationName", "report");
        expect(conn.getClientInfo("ApplicationName"), "report");
        expect(conn.getSchema(), "public");
        expect(conn.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
        expectState("28P01", () -> DriverManager.getConnection(URL + "wrong"));
    }

    static void testValues(Connection conn) throws Exception {
        var moment = LocalDateTime.of(2024, 2, 29, 23, 59, 58, 123_456_000);
        Object[][] cases = {
            {"boolean", true}, {"smallint", (short) -32768}, {"integer", 7}, {"bigint", Long.MAX_VALUE},
            {"real", 1.5f}, {"double precision", 0.1}, {"numeric(12,3)", new BigDecimal("-12.500")},
            {"text", "'\u00e9' \\ ?"}, {"varchar(5)", ""}, {"bytea", new byte[] {0, 92, -1}}, {"uuid", new UUID(1, -2)},
            {"date", moment.toLocalDate()}, {"date", java.sql.Date.valueOf("1969-07-20")},
            {"timestamp", moment}, {"timestamp", Timestamp.valueOf(moment)},
            {"timestamptz", moment.atOffset(ZoneOffset.UTC)}, {"timestamptz", Timestamp.valueOf(moment)},
            {"time", moment.toLocalTime()}, {"time", Time.valueOf("01:02:03")},
            {"bigint[]", new Long[] {1L, null}}, {"text[]", new String[] {"a,b", "\"", null}},
        };
        for (var c : cases) {
            run(conn, "DROP TABLE IF EXISTS kinds; CREATE TABLE kinds (v " + c[0] + ")");
            var insert = conn.prepareStatement("INSERT INTO kinds VALUES (?), (?)");
            insert.setObject(1, c[1] instanceof String[] texts ? conn.createArrayOf("text", texts) : c[1]);
            insert.setObject(2, null);
            expect(insert.executeUpdate(), 2);
            var select = conn.prepareStatement("SELECT v FROM kinds ORDER BY v -- " + c[0] + c[1].getClass());
            for (int i = 0; i < PAST_THRESHOLD; i++) {
                var rows = select.executeQuery();
                rows.next();
                expect(c[1] instanceof Object[] ? rows.getArray(1).getArray() : c[1] instanceof byte[] ? rows.getBytes(1) : rows.getObject(1, c[1].getClass()), c[1]);
                rows.next();
                expect(rows.getObject(1), null);
            }
        }
        var document = conn.prepareStatement("SELECT ?::jsonb ?? 'a', {fn ucase('a')} AS upper, interval '1 day' AS span, '[1]'::jsonb AS list");
        document.setString(1, "{\"a\": 1}");
        var rows = document.executeQuery();
        rows.next();
        expect(List.of(rows.getBoolean(1), rows.getString(2), ((org.postgresql.util.PGInterval) rows.getObject(3)).getDays(), rows.getObject(4).toString()), List.of(true, "A", 1, "[1]"));
    }

    static void testBatches(Connection conn) throws Exception {
        run(conn, "CREATE TABLE items (id serial, n int PRIMARY KEY, name text)");
        var keyed = conn.prepareStatement("INSERT INTO items (n) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
        for (int n : new int[] {-1, -2}) {
            keyed.setInt(1, n);
            keyed.addBatch();
        }
        keyed.executeBatch();
        expect(show(keyed.getGeneratedKeys(), "id", "n"), "1 -1 | 2 -2");

        var insert = conn.prepareStatement("INSERT INTO items (n, name) VALUES (?, ?)");
        for (int n = 0; n < 1000; n++) {
            insert.setInt(1, n);
            insert.setString(2, "item " + n);
            insert.addBatch();
        }
        expect(Arrays.stream(insert.executeBatch()).sum(), 1000);
        for (int n : new int[] {1000, 0, 1001}) {
            insert.setInt(1, n);
            insert.addBatch();
        }
        expectState("23505", insert::executeBatch);

        var mixed = conn.createStatement();
        mixed.addBatch("DELETE FROM items WHERE n < 0");
        mixed.addBatch("UPDATE items SET name = NULL WHERE n >= 990");
        expect(mixed.executeBatch(), new int[] {2, 10});
        expect(query(conn, "SELECT count(name) FROM items"), "990");
    }

    static void testTransactions(Connection conn) throws Exception {
        conn.setAutoCommit(false);
        run(conn, "CREATE TABLE ledger (n int PRIMARY KEY); INSERT INTO ledger VALUES (1)");
        var savepoint = conn.setSavepoint();
        run(conn, "INSERT INTO ledger VALUES (2)");
        expectState("23505", () -> run(conn, "INSERT INTO ledger VALUES (1)"));
        expectState("25P02", () -> query(conn, "SELECT 1"));
        conn.rollback(savepoint);
        conn.releaseSavepoint(savepoint);
        conn.commit();

        conn.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        conn.setReadOnly(true);
        expect(query(conn, "TABLE ledger"), "1");
        try (var other = DriverManager.getConnection(URL)) {
            expect(run(other, "DELETE FROM ledger"), 1);
        }
        expect(query(conn, "TABLE ledger"), "1");
        expectState("25006", () -> run(conn, "DELETE FROM ledger"));
    }

    static void testFetchSize(Connection conn) throws Exception {
        conn.setAutoCommit(false);
        var statement = conn.createStatement();
        statement.setFetchSize(700);
        var rows = statement.executeQuery("SELECT n FROM generate_series(1, 5000) n ORDER BY n");
        expect(query(conn, "SELECT 'between'"), "between");
        for (int n = 1; n <= 5000; n++) {
            rows.next();
            expect(rows.getInt(1), n);
        }
        expect(rows.next(), false);
        statement.setMaxRows(2);
        expect(show(statement.executeQuery("SELECT generate_series(1, 5000)")), "1 | 2");
    }

    static void testMetadata(Connection conn) throws Exception {
        run(conn, """
            CREATE SCHEMA shop;
            CREATE TABLE shop.lines (id bigserial, part varchar(8), price numeric(10,2) DEFAULT 0.5, tags text[], PRIMARY KEY (part, id));
            COMMENT ON TABLE shop.lines IS 'Sold'; COMMENT ON COLUMN shop.lines.price IS 'Net';
            CREATE INDEX by_price ON shop.lines (price DESC);
            CREATE VIEW shop.prices AS SELECT price FROM shop.lines""");
        var meta = conn.getMetaData();
        expect(meta.getDatabaseMajorVersion() >= 15, true);
        expect(show(meta.getCatalogs()).contains(conn.getCatalog()), true);
        expect(show(meta.getSchemas(null, "sh%")), "shop");
        expect(show(meta.getTables(null, "shop", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE", "REMARKS"), "lines TABLE Sold | prices VIEW null");
        expect(show(meta.getColumns(null, "shop", "lines", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "COLUMN_DEF", "REMARKS"),
            "id bigserial 19 NO nextval('shop.lines_id_seq'::regclass) null | part varchar 8 NO null null | price numeric 10 YES 0.5 Net | tags _text 2147483647 YES null null");
        expect(show(meta.getPrimaryKeys(null, "shop", "lines"), "COLUMN_NAME", "KEY_SEQ", "PK_NAME"), "part 1 lines_pkey | id 2 lines_pkey");
        expect(show(meta.getIndexInfo(null, "shop", "lines", false, true), "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC"), "lines_pkey part A | lines_pkey id A | by_price price D");
        expect(show(meta.getBestRowIdentifier(null, "shop", "lines", 0, false), "COLUMN_NAME"), "id | part");
        expect(show(meta.getImportedKeys(null, "shop", "lines")) + show(meta.getFunctions(null, "shop", "%")) + show(meta.getProcedures(null, "shop", "%")) + show(meta.getUDTs(null, "shop", "absent", null)), "");
        expect(show(meta.getTablePrivileges(null, "shop", "lines"), "GRANTEE", "PRIVILEGE").contains(meta.getUserName() + " SELECT"), true);
        expect(show(meta.getTypeInfo()).contains("timestamptz"), true);
        expect(meta.getSQLKeywords().contains("ilike"), true);
        expect(meta.getMaxTableNameLength(), 63);

        var statement = conn.prepareStatement("SELECT id, price AS net, 1 AS one FROM shop.lines WHERE part = ? AND price > ?");
        var result = statement.getMetaData();
        var columns = new StringJoiner(" | ");
        for (int i = 1; i <= result.getColumnCount(); i++) {
            columns.add("%s %s %s %d,%d %d %s".formatted(result.getColumnLabel(i), result.getTableName(i), result.getColumnTypeName(i),
                result.getPrecision(i), result.getScale(i), result.isNullable(i), result.isAutoIncrement(i)));
        }
        expect(columns.toString(), "id lines bigserial 19,0 0 true | net lines numeric 10,2 1 false | one  int4 10,0 2 false");
        expect(statement.getParameterMetaData().getParameterTypeName(2), "numeric");
    }

    static void testAChangedTableIsPreparedAgain(Connection conn) throws Exception {
        var select = conn.prepareStatement("SELECT * FROM shifting");
        try (var other = DriverManager.getConnection(URL)) {
            for (var type : List.of("int", "text")) {
                run(other, "DROP TABLE IF EXISTS shifting; CREATE TABLE shifting AS SELECT 1::" + type + " AS n");
                for (int i = 0; i < PAST_THRESHOLD; i++) {
                    expect(show(select.executeQuery()), "1");
                }
            }
        }
    }

    static void testUpdatableRows(Connection conn) throws Exception {
        run(conn, "CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (1, 'old')");
        var rows = conn.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE).executeQuery("SELECT id, body FROM notes");
        rows.next();
        rows.updateString("body", "new");
        rows.updateRow();
        expect(query(conn, "SELECT body FROM notes"), "new");
    }

    static void testCopy(Connection conn) throws Exception {
        run(conn, "CREATE TABLE words (n int, word text)");
        var copier = conn.unwrap(PGConnection.class).getCopyAPI();
        var csv = "1,\u00e9\n2,\"a,b\"\n";
        expect(copier.copyIn("COPY words FROM STDIN (FORMAT csv)", new StringReader(csv)), 2L);
        expectState("22P02", () -> copier.copyIn("COPY words FROM STDIN CSV", new StringReader("3,a\nfour,b\n")));
        copier.copyIn("COPY words FROM STDIN").cancelCopy();
        var out = new StringWriter();
        copier.copyOut("COPY (SELECT * FROM words ORDER BY n) TO STDOUT CSV", out);
        expect(out.toString(), csv);
    }

    static void testATimeoutCancels(Connection conn) throws Exception {
        var statement = conn.createStatement();
        statement.setQueryTimeout(1);
        expectState("57014", () -> statement.execute("SELECT pg_sleep(60)"));
        expect(query(conn, "SELECT 1"), "1");
    }

    static void testAPooledConnectionIsRolledBack(Connection conn) throws Exception {
        var source = new PGConnectionPoolDataSource();
        source.setURL(URL);
        var pooled = source.getPooledConnection();
        try (var first = pooled.getConnection()) {
            first.setAutoCommit(false);
            run(first, "CREATE TABLE forgotten (n int)");
        }
        expectState("42P01", () -> query(pooled.getConnection(), "TABLE forgotten"));
        pooled.close();
    }
}

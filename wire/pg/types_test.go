package pg_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Each value goes in and out in both formats. pgx's codecs say what its binary form is.
func TestEveryTypeRoundTrips(t *testing.T) {
	c := serve(t).connect()
	const nines = "99999999999999999999999999999999999999"
	codecs := pgtype.NewMap()
	for i, test := range []struct {
		declared, seen string
		values         []string
	}{
		{"BOOLEAN", "16", []string{"t", "f"}},
		{"TINYINT", "21", []string{"-128", "127"}},
		{"SMALLINT", "21", []string{"-32768", "32767"}},
		{"INT", "23", []string{"-2147483648", "0", "2147483647"}},
		{"BIGINT", "20", []string{"-9223372036854775808", "9223372036854775807"}},
		{"LARGEINT", "1700", []string{"-170141183460469231731687303715884105727", "0", "10000", "170141183460469231731687303715884105727"}},
		{"REAL", "700", []string{"0.1", "-3.4028235e+38", "Infinity"}},
		{"DOUBLE PRECISION", "701", []string{"0.1", "-0", "5e-324", "-Infinity"}},
		{"DECIMAL(10,2)", "1700(655366)", []string{"0.00", "-0.01", "10000.00", "12345678.90"}},
		{"DECIMAL(38,38)", "1700(2490410)", []string{"0." + nines, "-0." + strings.Repeat("0", 37) + "1"}},
		{"DECIMAL(38,0)", "1700(2490372)", []string{nines, "100000000"}},
		{"TEXT", "25", []string{"", "한글 'and' \\"}},
		{"VARCHAR(2)", "1043(6)", []string{"éé"}},
		{"DATE", "1082", []string{"1999-12-31", "2031-05-01", "infinity", "-infinity"}},
		{"TIMESTAMP", "1114", []string{"1969-12-31 23:59:59.999999", "infinity", "-infinity"}},
		{"TIMESTAMP(3)", "1114(3)", []string{"2031-05-01 10:00:00.123"}},
		{"TIMESTAMPTZ(3)", "1184(3)", []string{"2031-05-01 10:00:00.123+00", "1969-12-31 23:59:59+00"}},
		{"TIME(1)", "1083(1)", []string{"00:00:00", "23:59:59.9"}},
		{"INTERVAL", "1186", []string{"00:00:00", "-00:00:00.000001", "1 year 2 mons -3 days +04:05:06.7"}},
		{"INTERVAL(2)", "1186(2147418114)", []string{"-1 mons -100:00:00.25"}},
		{"CHAR(3)", "1042(7)", []string{"é  ", "abc"}},
		{"UUID", "2950", []string{"00ff00ff-0000-4000-8000-0123456789ab"}},
		{"BYTEA", "17", []string{`\x`, `\x00ff5c`}},
		{"JSONB", "3802", []string{"1", `["é"]`}},
		{"INT[]", "1007", []string{"{-1,NULL,3}"}},
		{"VARCHAR(3)[]", "1015(7)", []string{`{"","a b",NULL}`}},
		{"INTERVAL[]", "1187", []string{`{"1 day",-01:00:00}`}},
	} {
		var oid uint32
		fmt.Sscan(test.seen, &oid)
		c.send(query(fmt.Sprintf("CREATE TABLE t%d (k INT, v %s)", i, test.declared))).skipTo("Ready")
		put, get := fmt.Sprint("put", i), fmt.Sprint("get", i)
		c.send(parse(put, fmt.Sprintf("INSERT INTO t%d VALUES ($1, $2), ($1, NULL)", i)),
			parse(get, fmt.Sprintf("SELECT v FROM t%d WHERE k = $1 ORDER BY v", i)), describe('S', put), describe('S', get), syncMessage).
			expect("ParseComplete", "ParseComplete", fmt.Sprintf("Parameters [23 %d]", oid), "NoData", "Parameters [23]", "Columns v:"+test.seen, "Ready")
		for k, text := range test.values {
			var value any
			if oid == pgtype.NumericOID {
				value = numeric(t, text)
			} else {
				check(t, codecs.Scan(oid, pgtype.TextFormatCode, []byte(text), &value))
			}
			if modifier, ok := value.(pgtype.InfinityModifier); ok {
				value = map[uint32]any{
					pgtype.DateOID:      pgtype.Date{InfinityModifier: modifier, Valid: true},
					pgtype.TimestampOID: pgtype.Timestamp{InfinityModifier: modifier, Valid: true},
				}[oid]
			}
			encoded, err := codecs.Encode(oid, pgtype.BinaryFormatCode, value, []byte{})
			check(t, err)
			key := fmt.Sprint(k)
			c.send(bind("", put, key, text), execute("", 0), withFormats(bind("", put, key, string(encoded)), []int16{0, 1}, nil), execute("", 0),
				bind("", get, key), execute("", 0), withFormats(bind("", get, key), nil, []int16{1}), execute("", 1), syncMessage).
				expect("BindComplete", "INSERT 0 2", "BindComplete", "INSERT 0 2",
					"BindComplete", "Row "+text, "Row "+text, "Row NULL", "Row NULL", "SELECT 4", "BindComplete")
			got := strings.TrimPrefix(c.receive(), "Row ")
			if oid == pgtype.NumericOID { // pgx pads with groups of zero, which PostgreSQL never sends.
				var decoded pgtype.Numeric
				check(t, codecs.Scan(oid, pgtype.BinaryFormatCode, []byte(got), &decoded))
				if !sameNumeric(decoded, numeric(t, text)) {
					t.Errorf("%s %s came back as %+v", test.declared, text, decoded)
				}
			} else if got != string(encoded) {
				t.Errorf("%s %s came back as %x, want %x", test.declared, text, got, encoded)
			}
			c.expect("PortalSuspended", "Ready")
		}
		var copied string
		for _, line := range c.send(query(fmt.Sprintf("COPY t%d TO STDOUT (FORMAT binary)", i))).skipTo("Ready") {
			if data, isData := strings.CutPrefix(line, "CopyData "); isData {
				copied += data
			}
		}
		c.send(query(fmt.Sprintf("CREATE TEMP TABLE c%d (k INT, v %s); COPY c%[1]d FROM STDIN BINARY", i, test.declared)), copyData(copied[:25]), copyData(copied[25:]), copyDone).
			expect("CREATE TABLE", "CopyIn [1 1]", fmt.Sprint("COPY ", 4*len(test.values)), "Ready")
		c.expectRow(fmt.Sprintf("SELECT count(*) FROM (SELECT k, v::text FROM t%d EXCEPT ALL SELECT k, v::text FROM c%[1]d) d", i), "0")
	}
}

func numeric(t *testing.T, text string) (n pgtype.Numeric) {
	check(t, n.Scan(text))
	return n
}

func sameNumeric(a, b pgtype.Numeric) bool {
	if a.Int.Sign() == 0 {
		return b.Int.Sign() == 0
	}
	textA, errA := a.Value()
	textB, errB := b.Value()
	return errA == nil && errB == nil && textA == textB
}

func TestBinaryNumerics(t *testing.T) {
	c := serve(t).connect()
	c.send(parse("", "SELECT $1 AS n", 1700), syncMessage).skipTo("Ready")
	words := func(words ...int) (data string) {
		for _, w := range words {
			data += word(w)[2:]
		}
		return data
	}
	for text, data := range map[string]string{
		"0":           words(0, 0, 0, 0),
		"0.000":       words(0, 0, 0, 3),
		"-12345.678":  words(3, 1, 0x4000, 3, 1, 2345, 6780),
		"100000000.0": words(1, 2, 0, 1, 1),
		"0.000000012": words(2, -2, 0, 9, 1, 2000),
	} {
		c.send(withFormats(bind("", "", text), nil, []int16{1}), execute("", 0), withFormats(bind("", "", data), []int16{1}, nil), execute("", 0), syncMessage).
			expect("BindComplete", "Row "+data, "SELECT 1", "BindComplete", "Row "+text, "SELECT 1", "Ready")
	}
	for data, state := range map[string]string{
		words(1, 0, 0, 0): "08P01", words(0, 0, 0, 0, 1): "22P03", words(0, 0, 1, 0): "22P03",
		words(0, 0, 0, 0x4000): "22P03", words(1, 0, 0, 0, 10000): "22P03", words(1, 32767, 0, 0, 1): "22003",
	} {
		c.send(withFormats(bind("", "", data), []int16{1}, nil), syncMessage).expect("ERROR "+state+"*", "Ready")
	}
}

func TestBinaryValuesOutOfRange(t *testing.T) {
	c := serve(t).connect("CREATE TABLE t (tiny TINYINT, day DATE, at TIMESTAMP)")
	for column, test := range map[string]struct{ data, state string }{
		"tiny": {"\x01\x00", "22003"}, "day": {word(1<<31 - 2), "22008"}, "at": {word(1<<31-1) + word(-2), "22008"},
	} {
		c.send(parse("", "INSERT INTO t ("+column+") VALUES ($1)"), withFormats(bind("", "", test.data), []int16{1}, nil), execute("", 0), syncMessage).
			skipTo("ERROR " + test.state)
		c.expect("Ready")
	}
}

func TestDeclaredParameterTypes(t *testing.T) {
	c := serve(t).connect("CREATE TABLE t (at TIMESTAMP)")
	c.send(parse("", "SELECT $1 || $2 || $3 AS a", 705, 1042, 19), describe('S', ""), bind("", "", "a ", "b ", "c"), execute("", 0), syncMessage).
		expect("ParseComplete", "Parameters [25 1042 19]", "Columns a:25", "BindComplete", "Row a bc", "SELECT 1", "Ready")
	c.send(parse("", "SELECT $1", 1266), syncMessage).expect("ERROR 0A000*", "Ready")
}

func TestTimesFollowTheConnectionsZone(t *testing.T) {
	c := serve(t).connect("CREATE TABLE t (at TIMESTAMPTZ, local TIMESTAMP)", "SET TimeZone = 'Asia/Seoul'")
	c.send(parse("put", "INSERT INTO t VALUES ($1, $1)", 1184), syncMessage).skipTo("Ready")
	for _, text := range []string{"2000-01-01 02:30:00+02:30", "1999-12-31 16:00 PST", "2000-01-01 09:00"} {
		c.send(bind("", "put", text), execute("", 0), syncMessage).skipTo("Ready")
	}
	c.send(withFormats(bind("", "put", word(0)+word(0)), []int16{1}, nil), execute("", 0), syncMessage).skipTo("Ready")
	c.send(query("COPY t FROM STDIN"), &pgproto3.CopyData{Data: []byte("2000-01-01 09:00:00\t2000-01-01 09:00:00\n")}, &pgproto3.CopyDone{}).skipTo("Ready")
	c.send(query("SELECT at, local, count(*) FROM t GROUP BY 1, 2")).
		expect("Columns*", "Row 2000-01-01 09:00:00+09 2000-01-01 09:00:00 5", "SELECT 1", "Ready")
}

func TestBinaryArrays(t *testing.T) {
	c := serve(t).connect()
	c.send(parse("", "SELECT $1", 1007), syncMessage).skipTo("Ready")
	words := func(words ...int) (data string) {
		for _, w := range words {
			data += word(w)
		}
		return data
	}
	for text, data := range map[string]string{"{}": words(0, 0, 23), "[0:1][5:5]={{7},{NULL}}": words(2, 1, 23, 2, 0, 1, 5, 4, 7, -1)} {
		c.send(withFormats(bind("", "", text), nil, []int16{1}), execute("", 0), withFormats(bind("", "", data), []int16{1}, nil), execute("", 0), syncMessage).
			expect("BindComplete", "Row "+data, "SELECT 1", "BindComplete", "Row "+text, "SELECT 1", "Ready")
	}
	for data, state := range map[string]string{
		words(1, 0): "08P01", words(-1, 0, 23): "22P03", words(7, 0, 23): "54000", words(0, 2, 23): "22P03", words(0, 0, 25): "42804",
		words(1, 0, 23, -1, 1): "54000", words(2, 0, 23, 1<<30, 1, 1<<30, 1): "54000", words(1, 0, 23, 1000, 1, 4, 7): "08P01",
		words(1, 0, 23, 1, 1, 8, 7): "22P03", words(1, 0, 23, 1, 1, 4, 7, 0): "22P03", words(1, 0, 23, 1, 1<<31-1, 4, 7): "54000",
	} {
		c.send(withFormats(bind("", "", data), []int16{1}, nil), syncMessage).expect("ERROR "+state+"*", "Ready")
	}
}

func TestPgxWithItsDefaults(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), "postgres://troupe@"+serve(t).addr+"/troupe?sslmode=prefer")
	check(t, err)
	defer conn.Close(t.Context())
	check(t, conn.Ping(t.Context()))
	_, err = conn.Exec(t.Context(), "CREATE TABLE t (k BIGINT, price DECIMAL(10,2), at TIMESTAMP) UNIQUE KEY(k)")
	check(t, err)
	at := time.Date(2031, 5, 1, 10, 0, 0, 0, time.UTC)
	var batch pgx.Batch
	for i := range 4 {
		batch.Queue("INSERT INTO t VALUES ($1, $2, $3)", i/2, float64(i)+0.25, at)
	}
	check(t, conn.SendBatch(t.Context(), &batch).Close())
	_, err = conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"at", "k", "price"}, pgx.CopyFromRows([][]any{{at, 1, 3.25}, {nil, 2, nil}}))
	check(t, err)
	var total, mean float64
	var latest time.Time
	check(t, conn.QueryRow(t.Context(), "SELECT sum(price), avg(price * $2), max(at) FROM t WHERE at <= $1", at, 0.5).Scan(&total, &mean, &latest))
	if total != 4.5 || mean != 1.125 || !latest.Equal(at) {
		t.Errorf("got %v, %v, %v", total, mean, latest)
	}
}

func TestPgxSendsAndReadsTheRicherTypes(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), "postgres://troupe@"+serve(t).addr+"/troupe")
	check(t, err)
	defer conn.Close(t.Context())
	type row struct {
		At            time.Time
		Took          time.Duration
		Tags          []string
		Prices        []float64
		Binary, Plain map[string][]int
		IDs           [][16]byte
	}
	document := map[string][]int{"a": {1, 2}}
	want := row{time.Unix(1e9, 0), -90 * time.Minute, []string{"", "NULL"}, []float64{1.5, -2}, document, document, [][16]byte{{1, 255}}}
	rows, _ := conn.Query(t.Context(), "SELECT $1::timestamptz, $2::interval, $3::text[], $4::numeric[], $5::jsonb, $6::json, $7::uuid[]",
		pgx.QueryResultFormats{pgx.BinaryFormatCode}, want.At, want.Took, want.Tags, want.Prices, want.Binary, want.Plain, want.IDs)
	got, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[row])
	if check(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	var fields any
	check(t, conn.QueryRow(t.Context(), "SELECT ROW(1, 'a'::text, NULL::date)").Scan(&fields))
	if want := []any{int32(1), "a", nil}; !reflect.DeepEqual(fields, want) {
		t.Errorf("got the record %v, want %v", fields, want)
	}
}

package parse

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// dump prints a tree without its positions and zero fields.
func dump(node any) string {
	switch n := node.(type) {
	case *Literal:
		return [...]string{NullLiteral: "NULL", BoolLiteral: n.Text, IntegerLiteral: n.Text, DecimalLiteral: n.Text + "d", StringLiteral: "'" + n.Text + "'"}[n.Kind]
	case *ColumnRef:
		return strings.Join(append(append([]string{}, n.Table...), n.Column), ".")
	case Ident:
		return n.Text
	case Name:
		return n.String()
	case TypeName:
		if n.Array {
			n.Name = "_" + n.Name
		}
		return n.Name + strings.TrimSuffix(fmt.Sprint(n.Modifiers), "[]")
	}
	var parts []string
	switch v := reflect.Indirect(reflect.ValueOf(node)); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i).Interface()))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch {
			case field.Name == "Pos" || field.Name == "Text" || value.IsZero():
			case value.Kind() == reflect.Bool:
				parts = append(parts, field.Name)
			default:
				parts = append(parts, field.Name+":"+dump(value.Interface()))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	default:
		return fmt.Sprint(v)
	}
}

func dumpExpr(t *testing.T, sql string) string {
	t.Helper()
	e, err := ParseExpr(sql)
	if err != nil {
		t.Errorf("%s: %v", sql, err)
		return ""
	}
	return dump(e)
}

func dumpStatements(t *testing.T, sql string) string {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil {
		t.Errorf("%s: %v", sql, err)
	}
	return strings.TrimSuffix(strings.TrimPrefix(dump(statements), "["), "]")
}

var expressionTrees = [][2]string{
	{`'it''s \n'`, `'it's \n'`},
	{"'a' -- b\n 'c'", `'ac'`},
	{`E'\t\'\\\x41\101\u00e9\U0001F600\ud83d\ude00\q\x'`, "'\t'\\AAé😀😀qx'"},
	{`$a$ $$ 'x' $b$ $a$`, `' $$ 'x' $b$ '`},
	{`$$$$`, `''`},
	{`/* a /* b */ c */ 1 -- d`, `1`},
	{`/*+ SeqScan(t) */ 1`, `1`},
	{"Été.\"A \"\"b\".`C``d`.Select", "Été.A \"b.c`d.select"},
	{`a$1`, `a$1`},
	{`1_000`, `1000`},
	{`0x1F`, `31`},
	{`007`, `007`},
	{`1.`, `1.d`},
	{`-.5e-3`, `-.5e-3d`},
	{`- -(9223372036854775808)`, `9223372036854775808`},
	{`-1::int`, `Unary{Op:- Operand:Cast{Operand:1 Type:int}}`},
	{`a<-1`, `Binary{Op:< Left:a Right:-1}`},
	{`a@-1`, `Binary{Op:@- Left:a Right:1}`},
	{`a!=$2`, `Binary{Op:<> Left:a Right:Param{Number:2}}`},
	{`a*/*c*/b`, `Binary{Op:* Left:a Right:b}`},
	{`a AND b AND c OR d OR e`, `Logical{Operands:[Logical{And Operands:[a b c]} d e]}`},
	{`a IS NOT UNKNOWN`, `Is{Operand:a Not Test:UNKNOWN}`},
	{`a IS NOT DISTINCT FROM NULL`, `IsDistinct{Left:a Right:NULL Not}`},
	{`a NOT ILIKE 'b' ESCAPE '!'`, `Like{Operand:a Pattern:'b' Escape:'!' Not IgnoreCase}`},
	{`a NOT IN (1, TRUE)`, `In{Operand:a List:[1 true] Not}`},
	{`a NOT BETWEEN SYMMETRIC 2 AND 1`, `Between{Operand:a Low:2 High:1 Not Symmetric}`},
	{`CASE a WHEN 1 THEN 2 ELSE 3 END`, `Case{Operand:a Whens:[When{Condition:1 Result:2}] Else:3}`},
	{`CAST(a AS pg_catalog.numeric(10, -2))`, `Cast{Operand:a Type:numeric[10 -2]}`},
	{`a::double precision`, `Cast{Operand:a Type:float8}`},
	{`a::character varying(3)`, `Cast{Operand:a Type:varchar[3]}`},
	{`DATE '2031-05-01'`, `Cast{Operand:'2031-05-01' Type:date}`},
	{`timestamp(3) with time zone 'x'`, `Cast{Operand:'x' Type:timestamptz[3]}`},
	{`timestamp without time zone 'x'`, `Cast{Operand:'x' Type:timestamp}`},
	{`a::char[3][]`, `Cast{Operand:a Type:_bpchar[1]}`},
	{`INTERVAL n DAY`, `Interval{Value:n First:day Last:day}`},
	{`INTERVAL '1 2' DAY TO HOUR`, `Interval{Value:'1 2' First:day Last:hour}`},
	{`a[1][:2]`, `Subscripted{Operand:a Subscripts:[Subscript{Low:1} Subscript{High:2 IsSlice}] End:9}`},
	{`f(1, b => 2)`, `Call{Name:f Args:[1 2] Names:[ b]}`},
	{`count(*)`, `Call{Name:count Star}`},
	{`pg_catalog.count(DISTINCT a)`, `Call{Name:count Args:[a] Distinct}`},
	{`left(date(a), 1)`, `Call{Name:left Args:[Call{Name:date Args:[a]} 1]}`},
	{`EXTRACT(YEAR FROM d)`, `Call{Name:extract Args:['year' d]}`},
	{`POSITION('a' || b IN s)`, `Call{Name:position Args:[s Binary{Op:|| Left:'a' Right:b}]}`},
	{`current_timestamp(0)`, `Current{Name:current_timestamp}`},
	{`CURRENT_SCHEMA()`, `Current{Name:current_schema Precision:-1}`},
}

func TestExpressionTrees(t *testing.T) {
	for _, c := range expressionTrees {
		if got := dumpExpr(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestEquivalentExpressions(t *testing.T) {
	for _, c := range [][2]string{
		{"a OR b AND NOT c = d", "a OR (b AND (NOT (c = d)))"},
		{"NOT a IS NULL", "NOT (a IS NULL)"},
		{"a = b IS NULL", "(a = b) IS NULL"},
		{"a IS NULL = b IS TRUE", "((a IS NULL) = b) IS TRUE"},
		{"a = NOT b AND c", "(a = (NOT b)) AND c"},
		{"a < b LIKE c || d", "a < (b LIKE (c || d))"},
		{"a BETWEEN b + 1 AND c AND d", "(a BETWEEN (b + 1) AND c) AND d"},
		{"a BETWEEN b AND c = d", "(a BETWEEN b AND c) = d"},
		{"a + 1 IN (b) = c", "((a + 1) IN (b)) = c"},
		{"a || b + c * d ^ e", "a || (b + (c * (d ^ e)))"},
		{"a - b - c / d % e", "(a - b) - ((c / d) % e)"},
		{"a ^ b ^ c", "(a ^ b) ^ c"},
		{"-a ^ b", "(-a) ^ b"},
		{"~a + b & c", "(~(a + b)) & c"},
		{"a+-+b", "a + (-(+b))"},
		{"a::int::text || b", "CAST(CAST(a AS int) AS text) || b"},
		{"a NOTNULL", "a IS NOT NULL"},
		{"a !~~* b", "a NOT ILIKE b"},
		{"SUBSTRING(s FROM a FOR b)", "substring(s, a, b)"},
		{"SUBSTRING(s FOR b FROM a)", "substring(s, a, b)"},
		{"SUBSTRING(s FOR b)", "substring(s, 1, b)"},
		{"a + b AT TIME ZONE c || d", "(a + timezone(c, b)) || d"},
		{"a NOT SIMILAR TO b ESCAPE c", "a !~ similar_to_escape(b, c)"},
		{"a NOT IN (((SELECT 1)))", "NOT a = SOME (SELECT 1)"},
		{"((SELECT 1) UNION (SELECT 2))", "(SELECT 1 UNION SELECT 2)"},
		{"TRIM(s)", "btrim(s)"},
		{"TRIM(LEADING 'x' FROM s)", "ltrim(s, 'x')"},
		{"TRIM(TRAILING FROM s)", "rtrim(s)"},
		{"OVERLAY(s PLACING t FROM a FOR b)", "overlay(s, t, a, b)"},
	} {
		if got, want := dumpExpr(t, c[0]), dumpExpr(t, c[1]); got != want {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, want)
		}
	}
}

var statementTrees = [][2]string{
	{`EXPLAIN EXECUTE p (1, 'a'); DEALLOCATE PREPARE p; DEALLOCATE prepare; CLOSE ALL`,
		`Explain{Statement:Execute{Name:p Args:[1 'a']}} Deallocate{Name:p} Deallocate{Name:prepare} Close{}`},
	{`FETCH next; FETCH FORWARD +1_0 FROM c; MOVE ABSOLUTE 3 IN c; UNLISTEN *`,
		`Fetch{Count:1 Cursor:next} Fetch{Count:10 Cursor:c} Fetch{Move Direction:2 Count:3 Cursor:c} Forget{Tag:UNLISTEN}`},
	{"; -- nothing\n;", ""},
	{"SELECT; USE d;", "Select{} Use{Database:d}"},
	{
		"SELECT DISTINCT t.*, a b, 1 AS from FROM s.t u (x) WHERE c GROUP BY 1, a HAVING d ORDER BY a DESC, b NULLS FIRST, c DESC NULLS LAST LIMIT 1 OFFSET 2",
		"Select{Distinct Items:[SelectItem{Expr:Star{Table:[t]}} SelectItem{Expr:a Alias:b} SelectItem{Expr:1 Alias:from}] " +
			"From:TableRef{Name:s.t Alias:Alias{Ident:u Columns:[x]}} Where:c GroupBy:[1 a] Having:d " +
			"OrderBy:[OrderItem{Expr:a Descending NullsFirst} OrderItem{Expr:b NullsFirst} OrderItem{Expr:c Descending}] Limit:1 Offset:2}",
	},
	{"VALUES (1), (2) LIMIT 1", "Select{Items:[SelectItem{Expr:Star{}}] From:Values{Rows:[[1] [2]]} Limit:1}"},
	{"SELECT FROM (SELECT) s", "Select{From:Subquery{Query:Select{} Alias:Alias{Ident:s}}}"},
	{"INSERT INTO t (a, b) VALUES (1, DEFAULT)", "Insert{Table:t Columns:[a b] Values:Values{Rows:[[1 Default{}]]}}"},
	{"INSERT INTO t DEFAULT VALUES", "Insert{Table:t}"},
	{
		"INSERT INTO t AS u OVERRIDING USER VALUE VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2 WHERE c RETURNING *",
		"Insert{Table:t Alias:u Overriding:user Values:Values{Rows:[[1]]} " +
			"OnConflict:OnConflict{Columns:[a] Set:[Assignment{Column:b Value:2}] Where:c} Returning:[SelectItem{Expr:Star{}}]}",
	},
	{
		"UPDATE t u SET (a, b) = ROW (1, DEFAULT) WHERE c; DELETE FROM ONLY t RETURNING a b",
		"Update{Table:TableRef{Name:t Alias:Alias{Ident:u}} Set:[Assignment{Column:a Value:1} Assignment{Column:b Value:Default{}}] Where:c} " +
			"Delete{Table:TableRef{Name:t} Returning:[SelectItem{Expr:a Alias:b}]}",
	},
	{
		"CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY (START -2 INCREMENT BY -3 NO CYCLE) CONSTRAINT c PRIMARY KEY)",
		"CreateTable{Name:t Columns:[ColumnDef{Name:a Type:int Counter:Counter{Always Options:SequenceOptions{Start:-2 Step:-3 Cycle:false}}}] PrimaryKeys:[PrimaryKey{Name:c Columns:[a]}]}",
	},
	{
		`ALTER TABLE IF EXISTS ONLY t ADD PRIMARY KEY (a); ADMIN COMPACT TABLE t PARTITION (p) WHERE TYPE = "base"`,
		"AlterTable{Table:t IfExists Actions:[PrimaryKey{Columns:[a]}]} Compact{Table:t Partitions:[p] Kind:BASE}",
	},
	{"EXPLAIN (COSTS OFF) INSERT INTO t (SELECT)", "Explain{Options:[Option{Name:costs Value:off HasValue}] Statement:Insert{Table:t Query:Select{}}}"},
	{"COPY t (a) FROM STDIN (HEADER, FORCE_NULL (a))", "Copy{Table:t Columns:[a] From Options:[Option{Name:header} Option{Name:force_null Columns:[a]}]}"},
	{`SET a.b TO x, "Y", 'z', -1.5, on`, "Set{Name:a.b Values:[x Y z -1.5 on]}"},
	{"RESET ALL; SHOW ALL; SHOW TRANSACTION ISOLATION LEVEL", "Reset{} Show{} Show{Name:transaction_isolation}"},
	{"SHOW TABLES IN d.s; SHOW DATABASES; SHOW CREATE TABLE t; DESC t", "ShowTables{From:d.s} ShowDatabases{} ShowCreateTable{Table:t} Describe{Table:t}"},
	{"CREATE DATABASE IF NOT EXISTS d; CREATE SCHEMA if", "CreateDatabase{Name:d IfNotExists} CreateSchema{Name:if}"},
	{
		"DROP TABLE IF EXISTS a, s.b FORCE; DROP SCHEMA a, b CASCADE; DROP DATABASE d WITH (FORCE)",
		"DropRelations{Kind:table Names:[a s.b] IfExists Force} DropSchema{Names:[a b] Cascade} DropDatabase{Name:d}",
	},
	{
		"CREATE TABLE `T` (key INT KEY NOT NULL DEFAULT 1 + 2 COMMENT \"\", index varchar(9) MAX NULL DEFAULT \"it's\" COMMENT \"c\") ENGINE=OLAP " +
			`AGGREGATE KEY(key) COMMENT "d" DISTRIBUTED BY HASH(key) BUCKETS 2 PROPERTIES ("a" = 'b')`,
		"CreateTable{Name:t Columns:[ColumnDef{Name:key Type:int Key NotNull Default:Binary{Op:+ Left:1 Right:2} DefaultSQL:1 + 2} " +
			"ColumnDef{Name:index Type:varchar[9] Aggregation:max Nullable Default:'it's' DefaultSQL:'it''s' Comment:c}] Key:KeyClause{Model:aggregate Columns:[key]} " +
			"Distribution:Distribution{Columns:[key] Buckets:2} Comment:d Properties:[Property{Name:a Value:b}]}",
	},
}

func TestStatementTrees(t *testing.T) {
	for _, c := range statementTrees {
		if got := dumpStatements(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestEquivalentStatements(t *testing.T) {
	for _, c := range [][2]string{
		{"TABLE t", "SELECT ALL * FROM ONLY t LIMIT ALL"},
		{"SELECT a OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY", "SELECT a LIMIT 3 OFFSET 2"},
		{"SELECT a FETCH FIRST ROW ONLY", "SELECT a LIMIT 1"},
		{"((SELECT a) ORDER BY a) LIMIT 1", "SELECT a ORDER BY a LIMIT 1"},
		{"SELECT * FROM (((SELECT a)) LIMIT 1) s", "SELECT * FROM (SELECT a LIMIT 1) AS s"},
		{"SET TIME ZONE -7; SET SESSION TIME ZONE LOCAL", "SET timezone = '-7'; SET timezone TO DEFAULT"},
		{"SET NAMES 'utf8'; SET SCHEMA 's'", "SET client_encoding = utf8; SET search_path = s"},
		{"SHOW COLUMNS FROM t", "DESCRIBE t"},
		{
			"COPY t TO STDOUT WITH DELIMITER AS '|' NULL '' CSV HEADER QUOTE 'q' FORCE QUOTE * FORCE NOT NULL a, b",
			"COPY t TO STDOUT (DELIMITER '|', NULL '', FORMAT csv, HEADER, QUOTE 'q', FORCE_QUOTE *, FORCE_NOT_NULL (a, b))",
		},
	} {
		if got, want := dumpStatements(t, c[0]), dumpStatements(t, c[1]); got != want {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, want)
		}
	}
}

func TestCommonWordsAreNames(t *testing.T) {
	const template = "CREATE TABLE W (W varchar(3), z int) UNIQUE KEY(W); INSERT INTO W (W) SELECT W, (W) + 1 AS W, W.W, z W FROM W WHERE W = 1 GROUP BY W ORDER BY W"
	for word := range strings.FieldsSeq(`day key value name date year time timestamp text type index comment sum min max replace double
		position interval values row partition rollup engine properties exclude escape at match first last level count if`) {
		sql := strings.NewReplacer("WHERE", "WHERE", "W", word).Replace(template)
		quoted := strings.NewReplacer("WHERE", "WHERE", "W", `"`+word+`"`).Replace(template)
		if got, want := dumpStatements(t, sql), dumpStatements(t, quoted); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

type errorCase struct {
	sql      string
	position int
	want     string
}

func errorCases(t testing.TB) []errorCase {
	text, err := os.ReadFile("testdata/errors.txt")
	if err != nil {
		t.Fatal(err)
	}
	var cases []errorCase
	for line := range strings.Lines(string(text)) {
		if sql, want, ok := strings.Cut(strings.TrimSpace(line), " => "); ok {
			if !isDigit(want[0]) {
				want = "0A000 " + want + " is not supported"
			}
			cases = append(cases, errorCase{strings.Replace(sql, "‸", "", 1), strings.Index(sql, "‸") + 1, want})
		}
	}
	return cases
}

func TestErrors(t *testing.T) {
	for _, c := range append(errorCases(t),
		errorCase{"SELECT 'é\xc3'", 11, `22021 invalid byte sequence for encoding "UTF8": 0xc3`},
		errorCase{"SELECT 1\x00", 9, `22021 invalid byte sequence for encoding "UTF8": 0x00`},
	) {
		_, err := Parse(c.sql)
		if err == nil {
			t.Errorf("%s: no error, want %s", c.sql, c.want)
			continue
		}
		e := sqlerr.From(err)
		if got := string(e.State) + " " + e.Message; got != c.want || e.Position != c.position {
			t.Errorf("%s\n got %s at %d\nwant %s at %d", c.sql, got, e.Position, c.want, c.position)
		}
	}
}

func TestDeepInputIsRefused(t *testing.T) {
	const n = 100_000
	// Each of these chains is short enough, but each is the left end of the next.
	stacked := strings.Repeat("(", 50) + "1" + strings.Repeat(strings.Repeat("+1", 50)+")", 50)
	for _, sql := range []string{
		"SELECT " + strings.Repeat("(", n),
		"SELECT 1" + strings.Repeat("+1", n),
		"SELECT 1" + strings.Repeat("::int", n),
		"SELECT 1" + strings.Repeat(" IS NULL", n),
		"SELECT " + strings.Repeat("NOT ", n),
		"SELECT " + strings.Repeat("+-", n),
		"SELECT " + strings.Repeat("f(", n),
		"SELECT " + strings.Repeat("CASE WHEN ", n),
		"SELECT " + stacked,
		strings.Repeat("(", n),
		"SELECT * FROM " + strings.Repeat("(", n),
		strings.Repeat("SELECT * FROM (", n),
	} {
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%.40s: got %v, want 54001", sql, err)
		}
	}
	longest := "1" + strings.Repeat("+1", MaxDepth-1)
	if _, err := ParseExpr(longest); err != nil {
		t.Errorf("a tree of MaxDepth: %v", err)
	}
	if _, err := ParseExpr(longest + "+1"); err == nil {
		t.Error("a tree deeper than MaxDepth was accepted")
	}
}

func TestLongListsAreFlat(t *testing.T) {
	const n = 100_000
	statements, err := Parse("SELECT a IN (1" + strings.Repeat(",-1", n-1) + "), a" + strings.Repeat(" OR a=1 AND b", n-1) +
		"; INSERT INTO t VALUES (1,'a')" + strings.Repeat(",(1+1,'a')", n-1))
	if err != nil {
		t.Fatal(err)
	}
	items := statements[0].(*Select).Items
	got := [...]int{len(items[0].Expr.(*In).List), len(items[1].Expr.(*Logical).Operands), len(statements[1].(*Insert).Values.Rows)}
	if got != [...]int{n, n, n} {
		t.Errorf("got lengths %v, want %d each", got, n)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range errorCases(f) {
		f.Add(c.sql)
	}
	for _, c := range expressionTrees {
		f.Add("SELECT " + c[0])
	}
	for _, c := range statementTrees {
		// Every prefix, since the end of input is where a parser most often trips.
		for end := range len(c[0]) + 1 {
			f.Add(c[0][:end])
		}
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := Parse(sql); err != nil {
			_, isSecret := BeforePassword(sql)
			if e := sqlerr.From(err); e.State == sqlerr.InternalError || (e.Position < 1) != isSecret || e.Position > len(sql)+1 {
				t.Errorf("%q: %s %s at %d", sql, e.State, e.Message, e.Position)
			}
		}
		if sql == "" || invalidByte(sql) >= 0 {
			return
		}
		if name, literal := dumpExpr(t, QuoteName(sql)), dumpExpr(t, QuoteString(sql)); name != sql || literal != "'"+sql+"'" {
			t.Errorf("%q reads back as %q and %q", sql, name, literal)
		}
	})
}

func BenchmarkInsertValues(b *testing.B) {
	sql := "INSERT INTO t VALUES (1, 'a', 1.5, NULL)" + strings.Repeat(", (123456, 'some text', -12.25, NULL)", 999)
	b.SetBytes(int64(len(sql)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(sql); err != nil {
			b.Fatal(err)
		}
	}
}

package unparse_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/unparse"
)

// forget clears what depends on how a tree was written.
func forget(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			forget(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			forget(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			switch v.Type().Name() + "." + v.Type().Field(i).Name {
			case v.Type().Name() + ".Pos", "Subscripted.End", "Nested.Text", "CTE.Depth":
				v.Field(i).SetZero()
			default:
				forget(v.Field(i))
			}
		}
	}
}

func TestEveryQueryOfTheScriptsReadsBackAsItself(t *testing.T) {
	scripts, err := filepath.Glob("../../../tests/sql/testdata/*.slt")
	if err != nil {
		t.Fatal(err)
	}
	queries, tried := regexp.MustCompile(`(?m)^query .*\n((?:.+\n)+?)----`), 0
	locks := regexp.MustCompile(`(?i)\bFOR (NO KEY |KEY )?(UPDATE|SHARE)`)
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range queries.FindAllStringSubmatch(string(text), -1) {
			query, _, err := parse.ParseQuery(match[1])
			// No view locks rows.
			if err != nil || locks.MatchString(match[1]) {
				continue
			}
			tried++
			forget(reflect.ValueOf(query))
			for _, pretty := range []bool{false, true} {
				written := unparse.Style{Pretty: pretty}.Query(query)
				again, _, err := parse.ParseQuery(written)
				if forget(reflect.ValueOf(again)); err != nil || !reflect.DeepEqual(query, again) {
					t.Errorf("%s\nwas written as\n%s\nwhich reads otherwise: %v", match[1], written, err)
				}
			}
		}
	}
	if tried < 500 {
		t.Errorf("only %d queries were found", tried)
	}
}

func TestTextOfADeepQueryStaysLinear(t *testing.T) {
	sql := strings.Repeat("SELECT * FROM (", 200) + "SELECT " + strings.Repeat("1,", 5000) + "1" + strings.Repeat(") t", 200)
	query, _, err := parse.ParseQuery(sql)
	if err != nil {
		t.Fatal(err)
	}
	if written := (unparse.Style{}).Query(query); len(written) > 30*len(sql) {
		t.Errorf("%d bytes became %d", len(sql), len(written))
	}
}

package logical

import (
	"reflect"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
)

func TestBoundsAreReadAsPostgreSQLPrintsThem(t *testing.T) {
	for text, want := range map[string]*catalog.Bounds{
		`FOR VALUES FROM ('-5') TO (10)`:                           {Column: "k", From: "-5", To: "10"},
		`FOR VALUES FROM (MINVALUE) TO ('2030-01-01 00:00:00+00')`: {Column: "k", To: "2030-01-01 00:00:00+00"},
		`FOR VALUES FROM ('0044-03-15 BC') TO (MAXVALUE)`:          {Column: "k", From: "0044-03-15 BC"},
		`FOR VALUES IN (1, '-2', 30)`:                              {Column: "k", In: []string{"1", "-2", "30"}},
		`FOR VALUES IN ('', '''', 'a'', ''b', 'NULL', '1\', ')')`:  {Column: "k", In: []string{"", "'", "a', 'b", "NULL", `1\`, ")"}},
		"FOR VALUES IN ('two\nlines')":                             {Column: "k", In: []string{"two\nlines"}},
		`FOR VALUES IN (1, NULL)`:                                  nil,
		`FOR VALUES FROM (1, 2) TO (3, 4)`:                         nil,
		`FOR VALUES WITH (modulus 2, remainder 0)`:                 nil,
		`DEFAULT`: nil,
	} {
		if got := parseBounds("k", text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

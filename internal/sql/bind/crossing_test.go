package bind

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

func TestEveryKindOfNodeHasADecision(t *testing.T) {
	read := func(path string) []byte {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return source
	}
	decisions, found := read("../plan/crossing.go"), 0
	sources, _ := filepath.Glob("../plan/*.go")
	for _, path := range sources {
		for _, match := range regexp.MustCompile(`(\w+)\) Types\(\) \[\]types.Type`).FindAllSubmatch(read(path), -1) {
			if found++; !regexp.MustCompile(`case .*\*` + string(match[1]) + `\b`).Match(decisions) {
				t.Errorf("%s: CanTravel does not know %s", path, match[1])
			}
		}
	}
	if found < 16 {
		t.Errorf("only %d kinds were found", found)
	}
}

func TestPlansTravelOrSayThatTheyCannot(t *testing.T) {
	env, kinds := scalarTestEnv(t), map[string]bool{}
	var canTravel func(node plan.Node) bool
	canTravel = func(node plan.Node) bool {
		kinds[fmt.Sprintf("%T", node)] = true
		return !slices.ContainsFunc(plan.Inputs(node), func(input plan.Node) bool { return !canTravel(input) }) && plan.CanTravel(node)
	}
	for _, c := range []struct {
		sql     string
		travels bool
	}{
		{"SELECT name, sum(price * 2) FILTER (WHERE tiny IN (1, 2)), string_agg(name, ',' ORDER BY at) FROM t WHERE name LIKE '%a%' GROUP BY 1 HAVING count(*) > 1", true},
		{"SELECT date_trunc('day', at), extract(year FROM day), at::timestamptz, id % 3, name ~ 'a+', now() FROM t ORDER BY price LIMIT 5", true},
		{"SELECT a.id FROM t a JOIN t b ON a.tiny = b.id AND a.price < b.price WHERE b.name MATCH_REGEXP 'a+'", true},
		{"WITH c AS MATERIALIZED (SELECT id, tiny FROM t) SELECT id FROM c UNION ALL SELECT tiny FROM c", true},
		{"WITH RECURSIVE r(n) AS (VALUES (1), (2) UNION SELECT n + 1 FROM r WHERE n < 5) TABLE r", true},
		{"SELECT lag(name, 2) OVER (ORDER BY id), sum(price) OVER (PARTITION BY tiny ORDER BY at RANGE '1 day' PRECEDING), generate_series(1, tiny) FROM t", true},
		{"SELECT * FROM sys.tablets", false},
		{"SELECT relname FROM pg_class", false},
		{"SELECT random() FROM t", false},
		{"SELECT FROM t WHERE price < random()", false},
		{"SELECT count(*) FROM t GROUP BY name::regclass", false},
		{"SELECT count(*) FILTER (WHERE current_setting(name) = '') FROM t", false},
		{"SELECT array_agg(id ORDER BY pg_get_userbyid(id)) FROM t", false},
		{"SELECT lag(pg_get_userbyid(id)) OVER () FROM t", false},
		{"SELECT FROM t a LEFT JOIN t b ON current_setting(a.name) = b.name", false},
		{"SELECT FROM t a LEFT JOIN t b ON current_setting(a.name || b.name) = ''", false},
		{"SELECT unnest(ARRAY[name]::regtype[]) FROM t", false},
	} {
		bound, err := Bind(onlyStatement(t, c.sql), env, nil)
		if err != nil {
			t.Fatalf("%s: %v", c.sql, err)
		}
		want := bound.(*Query).Plan
		message, err := new(pack.Encoder).Append(nil, want)
		if canTravel(want) != c.travels || (err == nil) != c.travels {
			t.Errorf("%s: CanTravel is %t, and travelling gave %v", c.sql, canTravel(want), err)
		}
		if err != nil {
			continue
		}
		got, err := new(pack.Decoder).Read(message)
		if err != nil {
			t.Fatalf("%s: %v", c.sql, err)
		}
		// EXPLAIN tells shared rows and run-time filters apart by their addresses.
		explain := func(root plan.Node) []string {
			return plan.Explain(root, plan.ExplainOptions{Estimates: true}).Lines(false)
		}
		if again, _ := new(pack.Encoder).Append(nil, got); !bytes.Equal(again, message) || !slices.Equal(explain(got.(plan.Node)), explain(want)) {
			t.Errorf("%s: got %q, want %q", c.sql, explain(got.(plan.Node)), explain(want))
		}
	}
	if len(kinds) < 16 {
		t.Errorf("the plans have only %v", kinds)
	}
}

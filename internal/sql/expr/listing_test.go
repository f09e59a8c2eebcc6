package expr

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write the manual's list of functions anew")

const (
	manualPath    = "../../../docs/functions.md"
	manualPreface = "# Functions and operators\n\n" +
		"Each means what it does in PostgreSQL or, if only Doris has it, in Doris. The manual lists the differences from [PostgreSQL](differences.md) and from [Doris](from-doris.md#functions).\n" +
		"T stands for each of the types that follow it. `go test ./internal/sql/expr -run Manual -rewrite` writes this page from the registry.\n"
)

func TestManualListsTheRegistry(t *testing.T) {
	page := manualPreface
	for all := Signatures(); len(all) > 0; {
		var topic []Signature
		topic, all = cutWhile(all, func(s Signature) bool { return s.Topic == all[0].Topic })
		page += "\n## " + topic[0].Topic + "\n\n| Names | Arguments → result |\n|---|---|\n" + manualRows(topic)
	}
	if *rewrite {
		if err := os.WriteFile(manualPath, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(manualPath); err != nil || string(written) != page {
		t.Errorf("%s is stale (%v): run this test with -rewrite", manualPath, err)
	}
}

func cutWhile(all []Signature, holds func(Signature) bool) (head, rest []Signature) {
	n := 0
	for n < len(all) && holds(all[n]) {
		n++
	}
	return all[:n], all[n:]
}

// manualRows gives one row to the names that have the same overloads.
func manualRows(topic []Signature) (rows string) {
	var order []string
	names := map[string][]string{}
	for len(topic) > 0 {
		var overloads []Signature
		overloads, topic = cutWhile(topic, func(s Signature) bool { return s.Name == topic[0].Name })
		forms := manualForms(overloads)
		if names[forms] == nil {
			order = append(order, forms)
		}
		names[forms] = append(names[forms], "`"+strings.ReplaceAll(overloads[0].Name, "|", `\|`)+"`")
	}
	for _, forms := range order {
		rows += fmt.Sprintf("| %s | %s |\n", strings.Join(names[forms], " "), forms)
	}
	return rows
}

// manualForms writes once those overloads that differ only in the type of the first parameter, wherever it recurs.
func manualForms(overloads []Signature) string {
	var shapes []string
	alike := map[string][]Signature{}
	for _, s := range overloads {
		general := s
		general.Params = slices.Clone(s.Params)
		for i, param := range s.Params {
			if param == s.Params[0] {
				general.Params[i] = "T"
			}
		}
		if len(s.Params) > 0 && s.Result == s.Params[0] {
			general.Result = "T"
		}
		shape := manualForm(general)
		if alike[shape] == nil {
			shapes = append(shapes, shape)
		}
		alike[shape] = append(alike[shape], s)
	}
	for i, shape := range shapes {
		var kinds []string
		for _, s := range alike[shape] {
			kinds = append(kinds, s.Params[:min(len(s.Params), 1)]...)
		}
		if shapes[i] = manualForm(alike[shape][0]); len(kinds) > 1 {
			shapes[i] = shape + " for " + strings.Join(kinds, ", ")
		}
	}
	return strings.Join(shapes, "; ")
}

func manualForm(s Signature) string {
	if s.Class == "set" {
		s.Result = "rows of " + s.Result
	}
	return "(" + s.Arguments() + ") → " + s.Result
}

package main

import "testing"

func TestDiffersFrom(t *testing.T) {
	f := func(got string, reference cell, equal bool) {
		t.Helper()
		if err := (result{{{Text: got}}}).differsFrom(result{{reference}}); (err == nil) != equal {
			t.Errorf("%q against %v: %v", got, reference, err)
		}
	}
	f("1.50", cell{Text: "1.5", Kind: exact}, true)
	f("55909065222.827693", cell{Text: "55909065222.827692", Kind: exact}, false)
	f("25.5220058532573370", cell{Text: "25.522005853257337", Kind: floating}, true)
	f("25.522006", cell{Text: "25.522005853257337", Kind: floating}, false)
	f("NaN", cell{Text: "1", Kind: floating}, false)
	f("01", cell{Text: "1"}, false)
	f("", cell{Null: true}, false)
	if (result{}).differsFrom(result{{}}) == nil || (result{{}}).differsFrom(result{{{}}}) == nil {
		t.Error("a missing row or column went unnoticed")
	}
}

func TestOnlyTiedRowsMayChangePlaces(t *testing.T) {
	row := func(name, rank string) []cell { return []cell{{Text: name}, {Text: rank}} }
	a, b, c := row("a", "1"), row("b", "1"), row("c", "2")
	q := query{want: result{a, b, c}, sortedBy: []int{1}}
	if err := q.check(result{b, a, c}); err != nil {
		t.Error(err)
	}
	for _, wrong := range []result{{a, c, b}, {a, a, c}, {a, b}} {
		if q.check(wrong) == nil {
			t.Errorf("%v passes", wrong)
		}
	}
}

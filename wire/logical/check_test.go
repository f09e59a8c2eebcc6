package logical

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// secret is in every password of these tests.
const secret = "sesame"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// fails wants an error whose message or hint has each of some phrases, and no password.
func fails(t testing.TB, err error, state sqlerr.State, phrases ...string) {
	t.Helper()
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		t.Errorf("got %v, want error %s", err, state)
		return
	}
	text := fmt.Sprintln(e.State, e.Message, e.Detail, e.Hint, e.Cause)
	if e.State != state || strings.Contains(text, secret) {
		t.Errorf("got %s, want %s and no password", text, state)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q", text, phrase)
		}
	}
}

// spell leaves out what differs from run to run.
func spell(event replication.Event) string {
	row := func(fields []replication.Field) (text string) {
		for _, f := range fields {
			text += " " + []string{replication.Null: "null", replication.Given: "'" + string(f.Text) + "'", replication.Unchanged: "unchanged"}[f.Form]
		}
		return text
	}
	switch e := event.(type) {
	case *replication.Relation:
		text := "relation"
		for _, c := range e.Columns {
			if text += fmt.Sprintf(" %s:%d/%d", c.Name, c.TypeOID, c.Modifier); c.Identifies {
				text += "*"
			}
		}
		return text
	case *replication.Change:
		return []string{replication.Insert: "insert", replication.Update: "update", replication.Delete: "delete"}[e.Verb] + row(e.Old) + " ->" + row(e.New)
	case *replication.Truncate:
		return fmt.Sprint("truncate ", len(e.OIDs))
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", event), "*replication."))
}

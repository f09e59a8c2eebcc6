package access

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// provide gives ann what a need says, or takes it away.
func provide(t *testing.T, admin *pgconn.PgConn, need string, has bool) {
	t.Helper()
	granted := strings.TrimPrefix(need, "ROLE ")
	switch isAttribute := !strings.Contains(need, " "); {
	case isAttribute && has:
		harness.Query(t, admin, "ALTER ROLE ann "+need)
	case isAttribute:
		harness.Query(t, admin, "ALTER ROLE ann NO"+need)
	case has:
		harness.Query(t, admin, "GRANT "+granted+" TO ann")
	default:
		harness.Query(t, admin, "REVOKE "+granted+" FROM ann")
	}
}

func run(t *testing.T, conn *pgconn.PgConn, sql string) (err error) {
	for part := range strings.SplitSeq(sql, "; ") {
		switch {
		case err != nil:
		case strings.Contains(part, "FROM STDIN"):
			_, err = conn.CopyFrom(t.Context(), strings.NewReader("1\t1\n"), part)
		case strings.HasSuffix(part, "STDOUT"):
			_, err = conn.CopyTo(t.Context(), io.Discard, part)
		default:
			_, err = conn.Exec(t.Context(), part).ReadAll()
		}
	}
	return err
}

func TestEachStatementNeedsItsPrivileges(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE ROLE keeper")
	for _, sql := range []string{
		"CREATE DATABASE other", "CREATE DATABASE spare OWNER keeper", "CREATE TABLE other.far (k INT)",
		"REVOKE ALL ON DATABASE troupe, other FROM PUBLIC", "REVOKE ALL ON SCHEMA other.public FROM PUBLIC",
	} {
		harness.Query(t, s.admin, sql)
	}
	s.subscribe("shop", s.asSource())
	places := strings.NewReplacer("$TEMP", t.TempDir(), "$SOURCE", s.asSource())
	for _, statement := range statements {
		statement.sql = places.Replace(statement.sql)
		harness.Query(t, s.admin, objects+"; GRANT CONNECT, TEMP ON DATABASE troupe TO ann")
		ann, needs := s.as("user=ann search_path=s"), strings.Split(statement.needs, ", ")
		if statement.needs == nothing {
			needs = nil
		}
		for _, need := range needs {
			provide(t, s.admin, need, true)
		}
		for _, need := range needs {
			provide(t, s.admin, need, false)
			if err := run(t, ann, statement.sql); harness.State(err) != "42501" {
				t.Errorf("%s\nwithout %s: %v", statement.sql, need, err)
			}
			provide(t, s.admin, need, true)
			harness.Check(t, run(t, ann, "ROLLBACK; DEALLOCATE ALL"))
		}
		if err := run(t, ann, statement.sql); err != nil {
			t.Errorf("%s\nwith %s: %v", statement.sql, statement.needs, err)
		}
		// The others go with the schema.
		for _, need := range slices.DeleteFunc(needs, func(need string) bool {
			return strings.Contains(need, " ON ") && !strings.Contains(need, ".") && !strings.Contains(need, "DATABASE")
		}) {
			provide(t, s.admin, need, false)
		}
		harness.Check(t, run(t, ann, "DISCARD TEMP"))
		ann.Conn().Close()
	}
}

func TestEachKindOfStatementHasARow(t *testing.T) {
	tried := map[string]bool{}
	for _, row := range statements {
		parsed, err := parse.Parse(row.sql)
		harness.Check(t, err)
		for _, statement := range parsed {
			tried[reflect.TypeOf(statement).Elem().Name()] = true
			if alter, ok := statement.(*parse.AlterTable); ok {
				for _, action := range alter.Actions {
					tried[reflect.TypeOf(action).Elem().Name()] = true
				}
			}
		}
	}
	kinds := typesWithMethod(t, "../../internal/sql/parse", "statement", "alteration")
	if len(kinds) < len(tried) {
		t.Fatalf("found only the kinds %v", kinds)
	}
	for _, kind := range kinds {
		// A Load has no spelling. The tests of Stream Load try its privileges. Nor have the statements that only a subscription's session runs.
		// A CancelBuild needs a build on another connection, which rollups_builds.slt has. A Decommission needs a cluster; nodes.slt has its refusal.
		if !tried[kind] && !slices.Contains([]string{"Load", "Amend", "Remove", "Find", "CancelBuild", "Decommission"}, kind) {
			t.Errorf("no row in statements_test.go says which privileges a parse.%s needs", kind)
		}
	}
}

// typesWithMethod reads a package's source for the types that some methods without a result mark.
func typesWithMethod(t *testing.T, dir string, methods ...string) (names []string) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	harness.Check(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		harness.Check(t, err)
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && slices.Contains(methods, f.Name.Name) && f.Recv != nil && f.Type.Results == nil {
				names = append(names, strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"))
			}
		}
	}
	return names
}

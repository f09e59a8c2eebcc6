package expr

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
	"github.com/troupe-db/troupe/internal/vector"
)

func init() { pack.Register[SetCall]() }

func travel[T any](value T) (got T, err error) {
	message, err := new(pack.Encoder).Append(nil, value)
	if err != nil {
		return got, err
	}
	return must(new(pack.Decoder).Read(message)).(T), nil
}

func TestEveryExpressionAndFormHasADecision(t *testing.T) {
	decisions, found := must(os.ReadFile("crossing.go")), 0
	need := func(path, name string) {
		if found++; !regexp.MustCompile(`\b` + name + `\b`).Match(decisions) {
			t.Errorf("%s: crossing.go does not say whether %s can travel", path, name)
		}
	}
	makesForm := regexp.MustCompile(`\bfunction\{|rowCountCheck\(|\bdefine\w*\(`)
	for _, path := range must(filepath.Glob("*.go")) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source := must(os.ReadFile(path))
		for _, match := range regexp.MustCompile(`(\w+)\) Type\(\) types.Type`).FindAllSubmatch(source, -1) {
			need(path, string(match[1]))
		}
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, source, 0)).Decls {
			if vars, ok := declaration.(*ast.GenDecl); ok && vars.Tok == token.VAR {
				for _, spec := range vars.Specs {
					for _, name := range spec.(*ast.ValueSpec).Names {
						if makesForm.Match(source[spec.Pos()-1 : spec.End()-1]) {
							need(path, name.Name)
						}
					}
				}
			}
		}
	}
	if found < 40 {
		t.Errorf("only %d were found", found)
	}
}

// absentSession and absentNames panic when they are asked anything.
type (
	absentSession struct{ Session }
	absentNames   struct{ types.Names }
)

var farAway = Builder{
	Clock:   types.Clock{Zone: zone.Named("Pacific/Chatham"), Now: time.Date(2031, 5, 1, 23, 30, 0, 0, time.UTC), Names: absentNames{}},
	Session: absentSession{},
}

// plausibleArgs returns a column for each parameter, and a row of them.
func plausibleArgs(fn *function) (args []Expr, row *vector.Batch) {
	var values []types.Value
	for i, param := range fn.params {
		t := types.Of(types.Int)
		if param == anyArray || param == anyCompatibleArray {
			t = types.ArrayOf(t)
		} else if !isPolymorphic(param) {
			t = declaredType(param)
		}
		value := types.Null
		for _, text := range []string{"2", "t", "{2,3}", "2020-01-02 03:04:05", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"} {
			if parsed, err := types.ParseText(t, []byte(text)); err == nil && value.Null {
				value = parsed
			}
		}
		args, values = append(args, &Column{Index: i, T: t}), append(values, value)
	}
	row = vector.NewBatch(Types(args))
	row.AppendValues(values...)
	return args, row
}

func outcomeOf(e Expr, row *vector.Batch) string {
	out, err := Compile([]Expr{e}).Eval(row)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(out.Columns[0].Value(0))
}

func TestEveryFunctionTravelsOrSaysThatItCannot(t *testing.T) {
	var staying []string
	travelled := 0
	for name, overloads := range registry {
		for _, fn := range overloads {
			if fn.volatile || fn.unsteady {
				// ANY and ALL look their operator up as they run.
				if name.operator {
					t.Errorf("the operator %s needs the session", name.name)
				}
				continue
			}
			args, row := plausibleArgs(fn)
			if fn.class != scalarClass || strings.HasPrefix(fn.name, "reg") {
				continue
			}
			e, err := farAway.apply(name, args, nil)
			if err != nil {
				continue
			}
			got, err := travel(e)
			if (err == nil) != CanTravel(e) {
				t.Errorf("%s: CanTravel is %t, and travelling gave %v", fn.name, CanTravel(e), err)
			} else if err != nil {
				staying = append(staying, Format(e, strings.Fields("a b c d e f g h")))
			} else if travelled++; !Equal(got, e) || outcomeOf(got, row) != outcomeOf(e, row) {
				t.Errorf("%s%v gave %s, and %s at home", fn.name, Types(args), outcomeOf(got, row), outcomeOf(e, row))
			}
		}
	}
	if slices.Sort(staying); len(staying) > 0 || travelled < 500 {
		t.Errorf("%d calls travelled, and these could not: %q", travelled, staying)
	}
	t.Logf("%d calls travelled", travelled)
}

func TestWhatNeedsTheSessionOrTheCatalogStays(t *testing.T) {
	text, oid := &Column{T: textType}, &Column{T: oidType}
	for _, e := range []Expr{
		must(farAway.Function("random")), must(farAway.Function("clock_timestamp")), must(farAway.Function("nextval", text)),
		must(farAway.Function("pg_sleep", &Column{T: types.Of(types.Double)})), must(farAway.Function("pg_get_userbyid", oid)),
		must(Builder{}.Function("current_setting", text)), must(farAway.Cast(oid, types.Of(types.RegClass), Explicit)),
		must(farAway.Cast(text, types.ArrayOf(types.Of(types.RegType)), Explicit)), farAway.IsInput(text, types.Of(types.RegClass)),
		farAway.Sample(&Const{T: types.Of(types.Double)}, nil, nil), &Param{T: textType},
	} {
		for _, e := range []Expr{e, Is(e, IsNull)} {
			if _, err := travel(e); err == nil || CanTravel(e) {
				t.Errorf("%s can travel", show(e))
			}
		}
	}
	call := must(farAway.SetFunction("json_to_record", []Expr{&Column{T: types.Of(types.JSON)}}, []string{"a"}, []types.Type{types.Of(types.RegClass)}))
	if _, err := travel(call); err == nil || call.CanTravel() {
		t.Error("rows of references can travel")
	}
}

func TestCallsTakeTheirZoneAndTimeAlong(t *testing.T) {
	row := vector.NewBatch([]types.Type{textType})
	row.AppendValues(types.TextValue("tomorrow"))
	seen := map[string]bool{}
	for _, location := range []*time.Location{nil, zone.Named("Asia/Seoul"), zone.Named("CET"), zone.Named("<+03:30>-03:30"), zone.Named("a5b,m3.2.0,m11.1.0")} {
		b := farAway
		b.Clock.Zone = location
		e := must(b.Cast(&Column{T: textType}, types.Of(types.TimestampTZ), Explicit))
		if seen[outcomeOf(e, row)] = true; outcomeOf(must(travel(e)), row) != outcomeOf(e, row) {
			t.Errorf("in %v, got %s, want %s", location, outcomeOf(must(travel(e)), row), outcomeOf(e, row))
		}
	}
	if len(seen) != 5 {
		t.Errorf("the zones gave only %v", seen)
	}
	for _, location := range []*time.Location{time.Local, zone.Abbreviated("cet", nil)} {
		if _, err := travel(must(Builder{Clock: types.Clock{Zone: location}}.Cast(&Column{T: textType}, types.Of(types.Date), Explicit))); err == nil {
			t.Errorf("%v travelled by a name that is not its own", location)
		}
	}
}

package layers_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A ban matches "importpath.Name", ".Method" or "go", and says what to use instead.
type ban struct {
	pattern *regexp.Regexp
	advice  string
}

func banned(pattern, advice string) ban {
	return ban{regexp.MustCompile("^(" + pattern + ")$"), advice}
}

// hostBans keep what the simulator must control out of all the code that it runs.
var hostBans = []ban{
	banned(`go|context\.AfterFunc|golang\.org/x/sync/errgroup\..*`, "only the host starts goroutines"),
	banned(`time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|context\.With(Timeout|Deadline).*`,
		"time comes from the host"),
	banned(`math/rand(/v2)?\.(N|Int.*|Uint.*|.*Float.*|Perm|Shuffle|Read|Seed)|crypto/rand\..*|hash/maphash\.MakeSeed`,
		"randomness comes from the host, or from a seed"),
}

var actorBans = slices.Concat(hostBans, []ban{
	banned(`sync\.(Mutex|RWMutex|Locker|Cond|NewCond|WaitGroup|Map)`, "the mailbox is the lock"),
	banned(`\.(RequestFuture|ReenterAfter|StopFuture|PoisonFuture|SetReceiveTimeout)|`+
		protoactor+`/(scheduler\..*|actor\.(NewFuture|New.*Strategy|.*SupervisorStrategy))`,
		"it runs on the real clock; use request ids and the host's timers"),
	banned(protoactor+`/actor\.(PropsFrom.*|Props\{\})`, "the host builds every Props"),
})

// usageFaults reads a file, or source if that is not empty.
func usageFaults(t *testing.T, filename, source string, bans []ban) (faults []string) {
	positions := token.NewFileSet()
	var file *ast.File
	var err error
	if source == "" {
		file, err = parser.ParseFile(positions, filename, nil, 0)
	} else {
		file, err = parser.ParseFile(positions, filename, source, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath := strings.Trim(spec.Path.Value, `"`)
		name := path.Base(strings.TrimSuffix(importPath, "/v2"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if imports[name] = importPath; name == "." {
			faults = append(faults, fmt.Sprintf("%s: a dot import hides what is used", positions.Position(spec.Pos())))
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		used := usage(node, imports)
		for _, b := range bans {
			if b.pattern.MatchString(used) {
				faults = append(faults, fmt.Sprintf("%s: %s: %s", positions.Position(node.Pos()), used, b.advice))
			}
		}
		return true
	})
	return faults
}

// usage spells a node as bans do.
func usage(node ast.Node, imports map[string]string) string {
	switch n := node.(type) {
	case *ast.GoStmt:
		return "go"
	case *ast.CompositeLit:
		if name := usage(n.Type, imports); strings.HasSuffix(name, ".Props") {
			return name + "{}"
		}
	case *ast.SelectorExpr:
		if qualifier, ok := n.X.(*ast.Ident); ok {
			return imports[qualifier.Name] + "." + n.Sel.Name
		}
		return "." + n.Sel.Name
	}
	return ""
}

func TestSimulatedCodeGoesThroughTheHost(t *testing.T) {
	for _, p := range listPackages(t) {
		bans := hostBans
		switch folder := p.folder(); {
		case within(folder, "actors"):
			bans = actorBans
		case folder == "storage/s3/s3client": // A network edge, which the simulator replaces.
			continue
		case !within(folder, "storage") && !within(folder, "internal/sql"):
			continue
		}
		for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			for _, fault := range usageFaults(t, filepath.Join(p.Dir, name), "", bans) {
				t.Error(fault)
			}
		}
	}
}

func TestUsageFaultsAreFound(t *testing.T) {
	const actor = `"` + protoactor + `/actor"`
	for _, c := range []struct {
		imports, statement string
		faults             int
	}{
		{`"time"`, "var _ time.Duration = 2 * time.Second; host.Now(); deadline.After(now)", 0},
		{`"math/rand/v2"`, "rand.New(rand.NewPCG(1, 2)).IntN(6)", 0},
		{actor, "var _ *actor.Props; ctx.Send(pid, nil)", 0},
		{``, "go work()", 1},
		{`"sync"`, "type state struct{ sync.RWMutex }", 1},
		{`"time"`, "now := time.Now", 1},
		{`clock "time"`, "clock.AfterFunc(1, nil)", 1},
		{`. "time"`, "Now()", 1},
		{`"context"`, "context.WithTimeout(nil, 1)", 1},
		{`"math/rand/v2"`, "rand.IntN(6)", 1},
		{`"crypto/rand"`, "rand.Text()", 1},
		{actor, "ctx.RequestFuture(pid, nil, 1)", 1},
		{actor, "a.ctx.SetReceiveTimeout(1)", 1},
		{actor, "actor.NewOneForOneStrategy(1, 1, nil)", 1},
		{actor, "actor.PropsFromFunc(nil)", 1},
		{actor, "_ = &actor.Props{}", 1},
		{`"` + protoactor + `/scheduler"`, "scheduler.NewTimerScheduler(nil)", 1},
	} {
		source := fmt.Sprintf("package p; import (%s); func f() { %s }", c.imports, c.statement)
		if faults := usageFaults(t, "sample.go", source, actorBans); len(faults) != c.faults {
			t.Errorf("%s: got %q, want %d faults", source, faults, c.faults)
		}
	}
}

package pins

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// neverStored excuses names that the sources have and no data folder can.
var neverStored = []string{"types.Record", "types.Unknown", "types.Void", "variant.Kinds"}

// census has the constants and the fields that the sources store, and whether a pin uses each.
type census struct {
	t    *testing.T
	used map[string]bool
	// constants has the name of each by its family and value, as in "encoding.form=2".
	constants map[string]string
}

// This is what asks for a new pin when a release adds to the format.
func TestSomePinUsesEachPartOfTheFormat(t *testing.T) {
	t.Parallel()
	c := &census{t: t, used: map[string]bool{}, constants: map[string]string{}}
	c.listConstants("storage/encoding", "form", "scheme", "Codec", "has*")
	c.listConstants("storage/segment", "partKind")
	c.listConstants("storage/variant", "Kind", "Strays")
	c.listConstants("storage/meta", "kind*", "record*")
	c.listConstants("internal/types", "Kind")
	for _, pin := range listPins(t) {
		dir := unpack(t, filepath.Join(pin, "data.zip"))
		c.countMetadata(dir)
		files, err := filepath.Glob(filepath.Join(dir, "segments", "*.seg"))
		harness.Check(t, err)
		for _, path := range files {
			c.countSegment([]byte(read(t, path)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.used)) {
		if !c.used[name] && !slices.Contains(neverStored, name) {
			t.Errorf("no pin uses %s: have build.sql store it, and add a pin", name)
		}
	}
	for _, name := range neverStored {
		if isUsed, exists := c.used[name]; isUsed || !exists {
			t.Errorf("%s needs no excuse", name)
		}
	}
}

// listConstants reads a package's source for the constants of some families: a type, or a prefix of names.
func (c *census) listConstants(dir string, families ...string) {
	paths, err := filepath.Glob(filepath.Join("../..", dir, "*.go"))
	harness.Check(c.t, err)
	positions, files := token.NewFileSet(), []*ast.File(nil)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		harness.Check(c.t, err)
		files = append(files, file)
	}
	// The constants need none of the imports, whose absence makes the errors.
	pkg, _ := (&gotypes.Config{IgnoreFuncBodies: true, Error: func(error) {}}).Check(filepath.Base(dir), positions, files, nil)
	for _, family := range families {
		before, prefix := len(c.constants), strings.TrimSuffix(family, "*")
		for _, name := range pkg.Scope().Names() {
			k, isConstant := pkg.Scope().Lookup(name).(*gotypes.Const)
			if !isConstant || k.Type().String() != pkg.Name()+"."+family && (prefix == family || !strings.HasPrefix(name, prefix)) {
				continue
			}
			c.constants[fmt.Sprintf("%s.%s=%v", pkg.Name(), family, constant.Val(k.Val()))] = pkg.Name() + "." + name
			c.used[pkg.Name()+"."+name] = false
		}
		if len(c.constants) == before {
			c.t.Errorf("%s has no constants %s", dir, family)
		}
	}
}

func (c *census) use(family string, value int) {
	name, exists := c.constants[fmt.Sprintf("%s=%d", family, value)]
	if !exists {
		c.t.Fatalf("a pin has the %s %d, and the sources no longer do", family, value)
	}
	c.used[name] = true
}

// countMetadata takes the entries, the records that are not yet applied, and all that the store makes of them.
func (c *census) countMetadata(dir string) {
	t := c.t
	storage, err := supervision.OpenFolder(dir, 0, nil)
	harness.Check(t, err)
	store, err := meta.Open(watchedLog{storage.Log, c}, storage.KV, 0)
	harness.Check(t, err)
	defer store.Close()
	harness.Check(t, storage.KV.Scan(nil, func(e meta.Entry) error {
		c.use("meta.kind*", int(e.Key[8]))
		return nil
	}))
	head, err := store.Fence().Head()
	harness.Check(t, err)
	stored := []any{head.Catalog, head.Positions, store.Counters(), store.Precommitted()}
	for _, id := range store.Written() {
		tablet, err := store.Tablet(id)
		harness.Check(t, err)
		stored = append(stored, tablet)
	}
	for _, value := range stored {
		c.countFields(reflect.ValueOf(value))
	}
}

type watchedLog struct {
	meta.Log
	census *census
}

func (l watchedLog) Replay(after uint64, visit func(uint64, []byte) error) error {
	return l.Log.Replay(after, func(index uint64, record []byte) error {
		for rest := record; len(rest) > 0; {
			tag, _, size := protowire.ConsumeField(rest)
			l.census.use("meta.record*", int(tag))
			rest = rest[size:]
		}
		return visit(index, record)
	})
}

// countFields counts a field as used once it is not zero. So one that is renamed, and no longer finds its JSON, fails too.
func (c *census) countFields(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		c.countFields(v.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			if element.Kind() == reflect.Uint8 {
				break
			}
			c.countFields(element)
		}
	case reflect.Struct:
		switch s := v.Interface().(type) {
		case catalog.Column:
			c.use("types.Kind", int(s.Type.Kind))
		case meta.Segment:
			c.countInline(s.Inline)
		}
		for field, value := range v.Fields() {
			if name := v.Type().String() + "." + field.Name; field.IsExported() && field.Tag.Get("json") != "-" {
				c.used[name] = c.used[name] || !value.IsZero()
				c.countFields(value)
			}
		}
	}
}

// countSegment reads a file as docs/format.md says.
func (c *census) countSegment(file []byte) {
	block := func(at index.Extent) *encoding.Fields {
		const trailerBytes = 9
		data, trailer := file[at.Offset:][:at.Size-trailerBytes], file[at.Offset+at.Size-trailerBytes:]
		codec := encoding.Codec(trailer[4])
		if c.use("encoding.Codec", int(codec)); codec != encoding.Raw {
			var err error
			data, err = codec.Decompress(nil, data, int(binary.LittleEndian.Uint32(trailer)))
			harness.Check(c.t, err)
		}
		return new(encoding.ReadFields(data))
	}
	end := len(file) - 16
	footer := new(encoding.ReadFields(file[end-int(binary.LittleEndian.Uint32(file[end:])) : end]))
	number := func(f *encoding.Fields) int { return f.Count(math.MaxUint32) }
	for rows := number(footer); footer.More(); {
		_, _ = number(footer), number(footer)
		for directory := block(index.ReadExtent(footer)); directory.More(); {
			_, kind, part := number(directory), number(directory), block(index.ReadExtent(directory))
			switch c.use("segment.partKind", kind); kind {
			case 1:
				c.countPages(part.Bytes(part.Left()), rows, block)
			case 10:
				c.countPaths(part, block)
			}
		}
	}
}

func (c *census) countPages(data []byte, rows int, block func(index.Extent) *encoding.Fields) {
	ordinal, err := index.ParseOrdinal(data, types.Of(types.Kind(data[0])), rows)
	harness.Check(c.t, err)
	for _, ref := range ordinal.Pages {
		if ref.Zone.HasValue {
			c.countPage(block(ref.Extent))
		}
	}
}

func (c *census) countInline(data []byte) {
	if data == nil {
		return
	}
	f := encoding.ReadFields(data[1 : len(data)-4])
	for f.Count(math.MaxInt32); f.More(); {
		f.Count(math.MaxInt32)
		c.countPage(new(encoding.ReadFields(f.Sized())))
	}
}

func (c *census) countPage(page *encoding.Fields) {
	const allNull, codedText = 0, 5
	header := int(page.Byte())
	c.use("encoding.form", header&0x0f)
	for _, flag := range []int{0x10, 0x20, 0x40, 0x80} {
		if header&flag != 0 {
			c.use("encoding.has*", flag)
		}
	}
	if header != allNull && header != codedText {
		c.use("encoding.scheme", int(page.Byte()))
	}
}

func (c *census) countPaths(paths *encoding.Fields, block func(index.Extent) *encoding.Fields) {
	for paths.More() {
		_, _ = paths.Count(math.MaxInt32), paths.Sized()
		at := index.ReadExtent(paths)
		if at.Size == 0 {
			continue
		}
		for pages := block(at); pages.More(); pages.Sized() {
			_, _ = pages.Count(math.MaxInt32), pages.Count(math.MaxInt32)
			c.use("variant.Kind", pages.Count(math.MaxInt32))
			c.use("variant.Strays", pages.Count(math.MaxInt32))
			pages.Count(math.MaxInt32)
		}
	}
}

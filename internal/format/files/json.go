package files

import (
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// jsonKeys says which column each key fills.
type jsonKeys struct {
	// names are the columns' keys, and columns is their inverse.
	names   []string
	columns map[string]int
	// folded is set if the columns are defined. Keys then match them whatever their letter case, and others are passed over.
	folded map[string]int
}

const (
	ignoredKey = -1
	unknownKey = -2
)

// find takes the column that the key is likeliest to fill.
func (k *jsonKeys) find(key []byte, likeliest int) int {
	if likeliest < len(k.names) && k.names[likeliest] == string(key) {
		return likeliest
	} else if column, found := k.columns[string(key)]; found {
		return column
	} else if k.folded == nil {
		return unknownKey
	} else if column, found := k.folded[sniff.Fold(string(key))]; found {
		return column
	}
	return ignoredKey
}

func (k *jsonKeys) add(key string) (column int) {
	k.columns[key], k.names = len(k.names), append(k.names, key)
	return len(k.names) - 1
}

func (t *Table) describeJSON() error {
	options := t.json
	options.Kind, options.Origin = format.JSON, format.ByFunction
	// The shared reader finds the rows and checks them. Their keys are not known beforehand.
	options.Set("jsonpaths", `["$"]`)
	options.Set("read_json_by_line", "false")
	s := &jsonSampler{table: t, style: t.style.ForJSON(), keys: &jsonKeys{columns: map[string]int{}}}
	if t.Defined != nil {
		s.keys.folded = map[string]int{}
		for _, column := range t.Defined {
			s.keys.folded[sniff.Fold(column.Name)] = s.keys.add(column.Name)
			s.guesses = append(s.guesses, sniff.NewJSONGuess(s.style, column.Type))
		}
	}
	for _, f := range t.files {
		f.options = options
	}
	if err := t.sampleEach(s.addFile); err != nil {
		return err
	}
	if t.Defined == nil {
		for _, name := range sniff.Names(s.keys.names, !t.keepsNames) {
			t.Columns = append(t.Columns, catalog.Column{Name: name})
		}
	}
	if err := t.declare(); err != nil {
		return err
	}
	forms, err := sniff.SettleJSON(namesOf(t.Columns), s.guesses)
	if err != nil {
		return err
	}
	for i, form := range forms {
		t.Columns[i].Type = form.Type
	}
	t.convert = func(f *file, columns []int, b format.Block) converter {
		return &jsonRows{objects: objectsOf(f, b), table: t, keys: s.keys, forms: forms, columns: columns, values: make([][]byte, len(forms))}
	}
	return nil
}

// objects are the rows of a block.
type objects struct {
	*file
	block format.Block
	texts *vector.Vector
	err   error
	// lines is nil until an error needs one, unless the options are Tolerant.
	lines []int64
	key   []byte
}

var wholeObject = []catalog.Column{{Name: "row", Type: types.Of(types.JSON)}}

func objectsOf(f *file, b format.Block) objects {
	rows, err := format.NewParser("", wholeObject, f.options).Parse(b)
	if err == nil && rows.Count > 0 {
		err = rows.First[0].Err
	}
	if err != nil {
		if strings.Contains(sqlerr.From(err).Hint, "jsonpaths") {
			err = sqlerr.From(err).WithHint("Each row must be an object. The option json_root selects rows that lie within one.")
		}
		return objects{texts: vector.New(wholeObject[0].Type), err: f.locate(err)}
	}
	return objects{file: f, block: b, texts: rows.Columns[0], lines: rows.Lines}
}

func (o *objects) sighting(row int, value []byte) sniff.Sighting {
	if o.lines == nil {
		options := o.options
		options.Tolerant = true
		rows, _ := format.NewParser("", wholeObject, options).Parse(o.block) // It has been read once.
		o.lines = rows.Lines
	}
	if len(value) > 1 && value[0] == '"' {
		value = value[1 : len(value)-1]
	}
	return sniff.Sighting{File: o.path, Line: o.lines[row], Value: string(value)}
}

// eachMember gives visit a row's values, with their keys and columns.
func (o *objects) eachMember(row int, keys *jsonKeys, visit func(column int, key, value []byte) error) error {
	column := -1
	for quoted, value := range format.Members(o.texts.Text(row)) {
		key, err := jsonb.Unquote(quoted, &o.key)
		if err != nil {
			return badValue(err, o.sighting(row, quoted), "", true)
		}
		column = keys.find(key, max(column+1, 0))
		if err := visit(column, key, value); err != nil {
			return err
		}
	}
	return nil
}

type jsonSampler struct {
	table   *Table
	style   *sniff.Style
	keys    *jsonKeys
	guesses []*sniff.JSONGuess
	// seen has the columns that the file's rows fill.
	*file
	seen map[int]bool
}

func (s *jsonSampler) add(b format.Block, most int, isSpot bool) (row int, _ error) {
	o := objectsOf(s.file, b)
	if o.err != nil && !isSpot {
		return 0, o.err
	}
	where := func() sniff.Sighting {
		if isSpot {
			return sniff.Sighting{File: s.path}
		}
		return o.sighting(row, nil)
	}
	visit := func(column int, key, value []byte) error {
		if column == unknownKey {
			if column = s.keys.add(string(key)); column == maxColumns {
				return tooManyColumns(s.file).WithHint("Define those to read, as in AS t(id bigint, name text).")
			}
			s.guesses = append(s.guesses, sniff.NewJSONGuess(s.style, s.table.declaredType(column, string(key))))
		}
		if column != ignoredKey {
			s.seen[column] = true
			s.guesses[column].Add(value, where)
		}
		return nil
	}
	for ; row < min(o.texts.Len(), most); row++ {
		if err := o.eachMember(row, s.keys, visit); err != nil {
			return row, err
		}
	}
	return row, nil
}

// declaredType is what declare will give the column of a key.
func (t *Table) declaredType(column int, key string) types.Type {
	for position, typed := range t.typed {
		if typed.Name == "" && position == column || typed.Name == t.folded(key) {
			return typed.Type
		}
	}
	return types.Type{}
}

// addFile samples a file, and compares its keys with those that were known before.
func (s *jsonSampler) addFile(f *file) error {
	s.file, s.seen = f, map[int]bool{}
	known := len(s.guesses)
	if _, err := s.table.sample(f, s); err != nil {
		return err
	} else if s.table.unites || s.table.Defined != nil || known == 0 || len(s.seen) == 0 {
		return nil
	} else if len(s.keys.names) > known {
		return s.table.otherColumns(s.file, "has a", s.keys.names[known])
	}
	for column, key := range s.keys.names {
		if !s.seen[column] {
			return s.table.otherColumns(s.file, "has no", key)
		}
	}
	return nil
}

type jsonRows struct {
	objects
	table   *Table
	keys    *jsonKeys
	forms   []*sniff.JSONForm
	columns []int
	row     int
	// values are the row's, by column. Of equal keys the last wins, as in jsonb.
	values  [][]byte
	scratch sniff.Scratch
}

func (r *jsonRows) line() int64 { return r.lines[r.row-1] }

func (r *jsonRows) appendRow(out []*vector.Vector) (found bool, err error) {
	if r.row == r.texts.Len() {
		return false, r.err
	}
	if len(r.columns) > 0 {
		if err := r.eachMember(r.row, r.keys, r.take); err != nil {
			return false, err
		}
	}
	for i, column := range r.columns {
		if err := r.forms[column].Append(out[i], r.values[column], &r.scratch); err != nil {
			return false, badValue(err, r.sighting(r.row, r.values[column]), r.table.Columns[column].Name, r.forms[column].IsDeclared())
		}
		r.values[column] = nil
	}
	r.row++
	return true, nil
}

func (r *jsonRows) take(column int, key, value []byte) error {
	if column == unknownKey {
		err := sqlerr.New(sqlerr.BadCopyFormat, `key "%.100s" was not in the sample, and so has no column`, key).
			WithHint("Add sample_size => -1 to find the keys of all rows, or define the columns to read, as in AS t(id bigint, name text).")
		return badValue(err, r.sighting(r.row, nil), "", true)
	} else if column != ignoredKey {
		r.values[column] = value
	}
	return nil
}

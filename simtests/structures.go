package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// structureOperations make, drop and read the indexes that segments store. The model need not know which there are, as none changes an answer.
var structureOperations = []operation{
	{weight: 5, always: true, write: (*author).createIndex},
	{weight: 2, write: (*author).removeIndex},
	{weight: 2, write: (*author).setFilters},
	{weight: 6, always: true, write: (*author).find},
}

var (
	fileCopied      = path("file copied for an index")
	marksOnCopy     = path("marks carried to a copied file")
	structuresFound = path("structures checked at rest")
)

// storedIndexes are what follows a table's name in CREATE INDEX. Only the first is on a key. A note is one word under any parser.
var storedIndexes = []string{
	`(k) USING INVERTED`,
	`(b)`,
	`(note) USING INVERTED PROPERTIES ("ignore_above" = "20")`,
	`(note) USING INVERTED PROPERTIES ("parser" = "english")`,
	`(note) USING NGRAM_BF PROPERTIES ("gram_size" = "2", "bf_size" = "64")`,
}

// documentIndexes are for the tables that have documents.
var documentIndexes = []string{`(doc) USING INVERTED`, `((doc->'o'->>'p'))`}

// storedIndex returns the name and the definition of one that the table can have.
func (a *author) storedIndex() (name, definition string) {
	choices := slices.Concat(storedIndexes, when(a.hasDocuments, documentIndexes...))
	i := a.IntN(len(choices))
	if a.mergesReads {
		i = 0
	}
	return fmt.Sprintf("%s_stored%d", a.bareName(), i), choices[i]
}

func (a *author) createIndex() *statement {
	name, definition := a.storedIndex()
	return &statement{sql: fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s %s", name, a.name, definition), op: model.Alter{}}
}

// indexAdded makes an index on a column that older files lack. It goes when the column does.
func (a *author) indexAdded() *statement {
	name := a.addedName()
	return &statement{sql: fmt.Sprintf("CREATE INDEX ON %s (%s)", a.name, name), op: model.IndexColumn{}, column: name}
}

func (a *author) removeIndex() *statement {
	name, _ := a.storedIndex()
	return &statement{sql: fmt.Sprintf("DROP INDEX IF EXISTS %s ON %s", name, a.name), op: model.Alter{}}
}

func (a *author) setFilters() *statement {
	columns := oneOf(a.dice, "", "k", "note", "k, b, note")
	if a.mergesReads {
		columns = oneOf(a.dice, "", "k")
	}
	return a.alter(model.Alter{}, `SET ("bloom_filter_columns" = "%s")`, columns)
}

func (a *author) buildIndexes() *statement { return &statement{sql: "BUILD INDEX ON " + a.name} }

// find looks for notes, in each of the ways that some index serves.
func (a *author) find() *statement {
	op := model.Find{Notes: [2]int64{a.Int64N(a.lastNote + 1), max(a.lastNote-a.Int64N(10), 0)}, Negated: a.oneIn(4)}
	first, second := model.Row{Note: op.Notes[0]}.Fields()[4], model.Row{Note: op.Notes[1]}.Fields()[4]
	condition := fmt.Sprintf(oneOf(a.dice,
		"note MATCH_ANY '%s %s'", "note MATCH_ALL '%s' OR note MATCH_PHRASE '%s'", "note MATCH_REGEXP '^(%s|%s)$'",
		"note IN ('%s', '%s')", "note = '%s' OR note MATCH_ANY '%s'", "note IN ('%s', '%s') AND note LIKE '%%%[1]s%%' OR note = '%[2]s'"), first, second)
	if op.Negated {
		condition = "NOT (" + condition + ")"
	}
	return &statement{sql: "SELECT " + allColumns + " FROM " + a.name + " WHERE " + condition, op: op}
}

// listedFile is a file that a tablet has proposed or offered.
type listedFile struct {
	tablet.Address
	meta.Segment
}

func (s *simulation) noteFiles(address tablet.Address, changes []meta.Change) {
	for _, change := range changes {
		for _, file := range change.Add.Segments {
			if file.Inline == nil {
				s.files[file.ID.String()] = listedFile{address, file}
			}
		}
	}
}

func (s *simulation) watchCopies(m tablet.Offer) {
	if s.reindexes[tablet.LeaseID(m.Writer)] {
		s.reachIf(fileCopied, slices.ContainsFunc(m.Changes[0].Add.Segments, func(file meta.Segment) bool { return file.ID.Writer == m.Writer }))
		s.reachIf(marksOnCopy, len(m.Changes[0].Marks) > 0)
	}
}

// checkStructures reads the files themselves, and so does not trust what rowsets say of them. After damage the compactor is right to have given up.
func (s *simulation) checkStructures(operator *client) {
	if s.damaged {
		return
	}
	if left := operator.ask("SELECT tablet_id FROM sys.rowsets WHERE NOT indexed"); len(left) > 0 {
		s.fail("index", "the tablets %s have not been indexed", strings.Join(left, ", "))
	}
	files := blob.NewStore(s.segments())
	defer files.Close()
	segments := segment.NewStore(files, memory.NewBudget(memoryBytes), 0)
	for _, name := range s.segmentFiles() {
		file := s.files[name]
		table := operator.node.Catalog().Holder(file.Table, file.Tablet)
		if table.Indexed == 0 {
			continue
		}
		s.reach(structuresFound)
		if lacks, err := segments.Reader(file.ID, file.Bytes).Lacks(table); lacks || err != nil {
			s.fail("index", "file %s of tablet %d lacks a structure, or cannot be read: %v", name, file.Tablet, err)
		}
	}
}

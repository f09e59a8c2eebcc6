package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (b *binder) bindTruncate(s *parse.Truncate) (*Define, error) {
	if s.RestartIdentity && s.Partitions != nil {
		return nil, sqlerr.Unsupported("TRUNCATE ... PARTITION with RESTART IDENTITY").WithDetail("The other partitions keep their values.")
	}
	define := &Define{Tag: "TRUNCATE TABLE"}
	for _, name := range s.Tables {
		table, err := b.resolveTableFor(name, catalog.Truncate)
		if err == nil && s.Partitions != nil {
			table, err = narrowed(table, &parse.PartitionChoice{Pos: s.Pos, Names: s.Partitions})
		}
		if err != nil {
			return nil, err
		}
		define.Excludes = append(define.Excludes, table)
	}
	// In one order, two such statements cannot deadlock.
	slices.SortFunc(define.Excludes, func(a, b *catalog.Table) int { return cmp.Compare(a.ID, b.ID) })
	define.Excludes = slices.Compact(define.Excludes)
	for _, table := range define.Excludes {
		if s.RestartIdentity {
			for _, sequence := range b.env.Catalog.OwnedSequences(table.ID) {
				if err := b.require(sequence.ID, asOwner); err != nil {
					return nil, err
				}
			}
		}
		edit := catalog.TruncateTable{ID: table.ID, Restart: s.RestartIdentity, Disposal: b.disposal(s.Force)}
		for i := 0; s.Partitions != nil && i < len(table.Partitions); i++ {
			edit.Partitions = append(edit.Partitions, table.Partitions[i].ID)
		}
		define.Edits = append(define.Edits, edit)
	}
	return define, nil
}

var (
	analyzeOptions = strings.Fields("verbose skip_locked buffer_usage_limit")
	vacuumOptions  = append(strings.Fields(`full freeze analyze analyse disable_page_skipping index_cleanup process_main
		process_toast truncate parallel skip_database_stats only_database_stats`), analyzeOptions...)
)

// bindMaintain only checks its names: compaction reclaims space by itself, and the optimizer measures a table when it needs to.
func (b *binder) bindMaintain(s *parse.Maintain) (*Define, error) {
	tag, options, why := "ANALYZE", analyzeOptions, "Statistics are gathered when a query needs them."
	if s.Vacuum {
		tag, options, why = "VACUUM", vacuumOptions, "Compaction runs by itself. ADMIN COMPACT TABLE runs it now."
	}
	for _, option := range s.Options {
		if !slices.Contains(options, option.Name.Text) {
			return nil, sqlerr.New(sqlerr.SyntaxError, `unrecognized %s option "%s"`, tag, option.Name.Text).At(option.Name.Position())
		}
	}
	for _, target := range s.Targets {
		r, err := b.lookUp(target.Table)
		if err == nil {
			_, err = columnPositions(r.columns(), target.Columns, `of relation "`+target.Table.Last()+`"`)
		}
		if err != nil {
			return nil, err
		}
	}
	notice := sqlerr.Noticef(sqlerr.Success, "%s has no effect in Troupe", tag)
	notice.Detail = why
	return &Define{Tag: tag, Notices: []sqlerr.Notice{notice}}, nil
}

func (b *binder) bindCompact(s *parse.Compact) (*Compact, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Maintain)
	if err != nil {
		return nil, err
	}
	var named []catalog.Partition
	for _, name := range s.Partitions {
		p, err := partitionNamed(table, name)
		if err != nil {
			return nil, err
		}
		named = append(named, *p)
	}
	if named != nil {
		table = table.WithPartitions(named)
	}
	return &Compact{Tag: "ADMIN COMPACT", Table: table, Kind: s.Kind}, nil
}

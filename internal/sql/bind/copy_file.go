package bind

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// checkCopyOutside admits a COPY whose other end is the server's.
func (b *binder) checkCopyOutside(s *parse.Copy) error {
	action := "COPY to or from a file"
	if s.Program {
		action = "COPY to or from a program"
	}
	switch err := b.requireSuperuser(action); {
	case err != nil:
		return err
	case s.Program:
		return sqlerr.Unsupported("%s", action).WithHint(`Use STDIN or STDOUT, as psql's \copy does.`).At(s.Outside.Position())
	case s.Outside.Text == "":
		return sqlerr.New(sqlerr.InvalidName, "the name of the file is empty").At(s.Outside.Position())
	case !s.From && !filepath.IsAbs(s.Outside.Text):
		return sqlerr.New(sqlerr.InvalidName, "relative path not allowed for COPY to file").At(s.Outside.Position())
	}
	return nil
}

// copyFile returns the path of the server's file, or "" if the other end is the client.
func copyFile(s *parse.Copy) string {
	if s.Outside == nil {
		return ""
	}
	return s.Outside.Text
}

var formatsByExtension = map[string]format.Kind{".parquet": format.Parquet, ".json": format.JSON, ".jsonl": format.JSON, ".ndjson": format.JSON}

// impliedFormat is that of a COPY that names none.
func impliedFormat(s *parse.Copy) format.Kind {
	_, name := compress.OfPath(copyFile(s))
	return formatsByExtension[strings.ToLower(filepath.Ext(name))]
}

// setCopyParquetOption takes COMPRESSION, and refuses the options that mean nothing in Parquet.
func setCopyParquetOption(options *format.Options, option parse.Option, from bool) (handled bool, err error) {
	switch name, isParquet := option.Name.Text, options.Kind == format.Parquet; {
	case isParquet && slices.Contains([]string{"delimiter", "null", "header"}, name):
		return true, sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in PARQUET mode", strings.ToUpper(name))
	case name != "compression":
		return false, nil
	case !isParquet || from:
		return true, sqlerr.New(sqlerr.FeatureNotSupported, "COPY COMPRESSION requires COPY TO in PARQUET mode").
			WithHint("A file of the server's is compressed if its name ends in .gz or .zst.")
	case !option.HasValue:
		return true, sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", name)
	}
	options.Compression, err = parquet.CompressionNamed(option.Value)
	return true, err
}

// checkParquetColumns refuses a file that other readers would.
func checkParquetColumns(columns []catalog.Column) error {
	if len(columns) == 0 {
		return sqlerr.Unsupported("a Parquet file without columns")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, column.Name).
				WithHint("A Parquet file's columns are found by name. Give each its own with AS.")
		}
		seen[column.Name] = true
	}
	return nil
}

package logical

import (
	"context"
	"regexp"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
)

// readBounds reads those of the partitions whose rows Troupe can tell by one column, as it compares that column's values alike.
func (c *catalogs) readBounds(ctx context.Context, from *conn, leaves []*relation) error {
	if len(leaves) == 0 {
		return nil
	}
	// With no relation to print it for, a bound takes no lock.
	return from.query(ctx, `
		SELECT c.oid, attname, pg_get_expr(relpartbound, 0)
		FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid JOIN pg_partitioned_table ON partrelid = inhparent
			JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0] JOIN pg_opclass o ON o.oid = partclass[0]
			LEFT JOIN pg_collation l ON l.oid = partcollation[0]
		WHERE c.oid = ANY (`+oidsOf(leaves)+`) AND partnatts = 1 AND opcnamespace = 'pg_catalog'::regnamespace AND collisdeterministic IS NOT FALSE
			AND (opcname IN ('int2_ops', 'int4_ops', 'int8_ops', 'date_ops', 'timestamp_ops', 'timestamptz_ops')
				OR partstrat = 'l' AND opcname IN ('text_ops', 'uuid_ops', 'enum_ops'))`,
		c.ofRelation(func(leaf *relation, r *row) {
			if bounds := parseBounds(r.text(), r.text()); leaf.parent.parent == nil {
				leaf.bounds = bounds
			}
		}))
}

const literal = `'(?:[^']|'')*'|[0-9]+`

var (
	literals = regexp.MustCompile(literal)
	ranged   = regexp.MustCompile(`^FOR VALUES FROM \((MINVALUE|` + literal + `)\) TO \((MAXVALUE|` + literal + `)\)$`)
	listed   = regexp.MustCompile(`^FOR VALUES IN \((?:` + literal + `)(?:, (?:` + literal + `))*\)$`)
)

// parseBounds returns nil for a default partition, a hash and a list with NULL.
func parseBounds(column, text string) *catalog.Bounds {
	bounds := &catalog.Bounds{Column: column}
	if ends := ranged.FindStringSubmatch(text); ends != nil {
		bounds.From, bounds.To = unquote(literals.FindString(ends[1])), unquote(literals.FindString(ends[2]))
		return bounds
	} else if !listed.MatchString(text) {
		return nil
	}
	for _, value := range literals.FindAllString(text, -1) {
		bounds.In = append(bounds.In, unquote(value))
	}
	return bounds
}

func unquote(literal string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(literal, "'"), "'"), "''", "'")
}

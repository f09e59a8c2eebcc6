package logical

import "context"

// attachment is one stay of a partition under its ancestors, in one file.
type attachment struct{ oid, file, attached uint32 }

func (r *relation) attachment() attachment {
	a := attachment{oid: r.oid, file: r.file}
	for ; r.parent != nil; r = r.parent {
		a.attached = 31*a.attached + r.attached
	}
	return a
}

// readBeginnings finds out, once for each leaf, whether it certainly had no rows when it joined its table.
func (s *surveyor) readBeginnings(ctx context.Context, from *conn, c *catalogs) error {
	known := make(map[attachment]bool, len(s.beganEmpty))
	var unknown, inner []*relation
	for _, r := range c.relations {
		switch began, isKnown := s.beganEmpty[r.attachment()]; {
		case r.parent == nil:
		case r.isPartitioned():
			inner = append(inner, r)
		case isKnown:
			known[r.attachment()] = began
		case r.file == r.oid: // Otherwise it has been truncated or rewritten, or was unlogged, and that may have hidden rows.
			unknown = append(unknown, r)
		}
	}
	if s.beganEmpty = known; len(unknown) == 0 {
		return nil
	}
	born, err := c.readBornPartitions(ctx, from, append(inner, unknown...))
	if err != nil {
		return err
	}
	var attached []*relation
	for _, leaf := range unknown {
		r := leaf
		for r.parent != nil && born[r] {
			r = r.parent
		}
		if r.parent == nil {
			known[leaf.attachment()] = true
		} else {
			attached = append(attached, leaf)
		}
	}
	if len(attached) == 0 {
		return nil
	}
	// An empty file that has never been vacuumed has never had a row. Its size takes a lock, so one that DDL has or awaits is left for the next survey.
	return from.query(ctx, `
		SELECT oid, CASE WHEN reltuples < 0 THEN pg_relation_size(oid) = 0 AND pg_relation_filenode(oid) = oid END
		FROM pg_class WHERE oid = ANY (`+oidsOf(attached)+`)
			AND oid NOT IN (SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock')`,
		c.ofRelation(func(leaf *relation, r *row) { known[leaf.attachment()] = r.flag() }))
}

// readBornPartitions finds those made by CREATE TABLE … PARTITION OF. That writes a table's inherited columns and its system columns
// in one command, whereas ATTACH PARTITION writes every inherited column anew, in a later command even if in the same transaction.
func (c *catalogs) readBornPartitions(ctx context.Context, from *conn, partitions []*relation) (map[*relation]bool, error) {
	born := map[*relation]bool{}
	// A row's cmin is overwritten when its xmax is set.
	return born, from.query(ctx, `
		SELECT attrelid, (
			SELECT true FROM pg_attribute a
			WHERE a.attrelid = s.attrelid AND a.attnum > 0 AND a.attinhcount > 0 AND a.xmin = s.xmin AND a.cmin = s.cmin AND a.xmax = 0 LIMIT 1)
		FROM pg_attribute s WHERE attrelid = ANY (`+oidsOf(partitions)+`) AND attnum = -1 AND xmax = 0`,
		c.ofRelation(func(partition *relation, r *row) { born[partition] = r.flag() }))
}

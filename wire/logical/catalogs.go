package logical

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// catalogs is what the source's own say of some publications. It is read from their tables, and not from
// pg_publication_tables, which locks the relations, ignores the transaction's snapshot and differs by version.
type catalogs struct {
	*server
	version      int
	at           replication.LSN
	nextXID      uint32
	running      []uint32
	publications []*publication
	// relations ascend by OID.
	relations []*relation
	byOID     map[uint32]*relation
	types     sourceTypes
}

type publication struct {
	// version is the transaction that last altered it.
	oid, version                        uint32
	name                                string
	actions                             actions
	hasAllTables, viaRoot, hasGenerated bool
	// tables go by the relation's OID. schemas has the OID of each row of pg_publication_namespace by its schema's.
	tables  map[uint32]*listing
	schemas map[uint32]uint32
}

// listing is a row of pg_publication_rel.
type listing struct {
	oid uint32
	// columns is nil without a column list.
	columns []string
	// filterKey, unless empty, differs whenever filter would.
	filterKey, filter string
}

type actions uint8

const (
	inserts actions = 1 << iota
	updates
	deletes
	truncations
	allActions = inserts | updates | deletes | truncations
)

// relation is a table or a partition that a publication covers.
type relation struct {
	oid, schemaOID, file, toast uint32
	schema, name                string
	// kind, persistence and identityKind are relkind, relpersistence and relreplident.
	kind, persistence, identityKind byte
	lastNumber                      int16
	rows, bytes                     int64
	mayRead, hasPolicy              bool
	// placed is the transaction that put it in its schema, if that is published. attached made it a partition.
	placed, attached uint32
	// parent is nil unless that is covered too.
	parent   *relation
	children []*relation
	bounds   *catalog.Bounds
	// keys has the replica identity's first, and then the primary key.
	keys []uniqueKey
	// Of a partition that is no table of its own here, attributes has only those that are generated or have a missing value.
	attributes []attribute
}

func (r *relation) String() string      { return r.schema + "." + r.name }
func (r *relation) quoted() string      { return quoteTable(r.schema, r.name) }
func (r *relation) isPartitioned() bool { return r.kind == 'p' }

// uniqueKey is an index whose columns have no NULL and are unique at every instant.
type uniqueKey struct {
	columns               []string
	isPrimary, isIdentity bool
}

type attribute struct {
	catalog.SourceColumn
	// generated is attgenerated.
	generated  byte
	hasMissing bool
	missing    string
}

func (r *relation) attribute(name string) *attribute {
	if at := slices.IndexFunc(r.attributes, func(a attribute) bool { return a.Name == name }); at >= 0 {
		return &r.attributes[at]
	}
	return nil
}

func (c *catalogs) readPublications(ctx context.Context, from *conn, names []string) error {
	generated := "false"
	if c.version >= 18 {
		generated = "pubgencols = 's'"
	}
	byOID := map[uint32]*publication{}
	// The place in the log is read once the transaction has its snapshot, so it is past all that this sees and that is durable.
	err := from.query(ctx, `
		SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
			pg_snapshot_xmax(pg_current_snapshot())::xid, (SELECT json_agg(x::xid::text) FROM pg_snapshot_xip(pg_current_snapshot()) x),
			p.oid, p.xmin, wanted, pubinsert::int + 2 * pubupdate::int + 4 * pubdelete::int + 8 * pubtruncate::int, puballtables, pubviaroot, `+generated+`
		FROM unnest(ARRAY[`+quoteAll(names, quoteText)+`]::name[]) wanted LEFT JOIN pg_publication p ON pubname = wanted
		ORDER BY p.oid`, func(r *row) {
		c.at, c.nextXID, c.running = parseLSN(r.text()), r.id(), nil
		for _, text := range r.names() {
			xid, err := strconv.ParseUint(text, 10, 32)
			c.running, r.isMalformed = append(c.running, uint32(xid)), r.isMalformed || err != nil
		}
		p := &publication{oid: r.id(), version: r.id(), name: r.text(), actions: actions(r.number()), hasAllTables: r.flag(), viaRoot: r.flag(), hasGenerated: r.flag(),
			tables: map[uint32]*listing{}, schemas: map[uint32]uint32{}}
		if byOID[p.oid] == nil {
			byOID[p.oid], c.publications = p, append(c.publications, p)
		}
	})
	if err != nil {
		return err
	}
	if missing := byOID[0]; missing != nil {
		return c.errorf(sqlerr.UndefinedObject, "publication %s does not exist", quoteName(missing.name)).
			WithHint("In database %s at the source, run CREATE PUBLICATION %s FOR ALL TABLES; or name the tables by FOR TABLE.",
				quoteName(databaseOf(c.config)), quoteName(missing.name))
	}
	oids := oidArray(slices.Sorted(maps.Keys(byOID)))
	return from.query(ctx, `
		SELECT prpubid, false, prrelid, oid,
			(SELECT json_agg(attname) FROM pg_attribute WHERE prattrs IS NOT NULL AND attrelid = prrelid AND attnum = ANY (prattrs)),
			CASE WHEN prqual IS NOT NULL THEN
				concat(oid, ' ', xmin, (SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute WHERE attrelid = prrelid)) END
		FROM pg_publication_rel WHERE prpubid = ANY (`+oids+`);
		SELECT pnpubid, true, pnnspid, oid FROM pg_publication_namespace WHERE pnpubid = ANY (`+oids+`)`, func(r *row) {
		if p, isSchema, member := byOID[r.id()], r.flag(), r.id(); p == nil {
			r.isMalformed = true
		} else if isSchema {
			p.schemas[member] = r.id()
		} else {
			p.tables[member] = &listing{oid: r.id(), columns: r.names(), filterKey: r.text()}
		}
	})
}

// firstUserOID is PostgreSQL's FirstNormalObjectId. No publication has a table below it.
const firstUserOID = 16384

func (c *catalogs) readRelations(ctx context.Context, from *conn) error {
	var tables, schemas []uint32
	var hasAll bool
	for _, p := range c.publications {
		tables, schemas = slices.AppendSeq(tables, maps.Keys(p.tables)), slices.AppendSeq(schemas, maps.Keys(p.schemas))
		hasAll = hasAll || p.hasAllTables
	}
	parents := map[*relation]uint32{}
	c.byOID = map[uint32]*relation{}
	// A partition that is being detached concurrently has already left its parent's publications.
	// The privileges on what has been dropped since the snapshot are NULL, which is for its copy to find out.
	err := from.query(ctx, fmt.Sprintf(`
		WITH RECURSIVE covered(id) AS (
			SELECT oid FROM pg_class
			WHERE oid >= %[1]d AND (relkind = 'r' AND relpersistence = 'p' OR relkind = 'p' AND relpersistence <> 't')
				AND (%[2]t OR oid = ANY (%[3]s) OR relnamespace = ANY (%[4]s))
			UNION
			SELECT inhrelid FROM covered JOIN pg_partitioned_table ON partrelid = id JOIN pg_inherits ON inhparent = id WHERE NOT inhdetachpending)
		SELECT c.oid, relnamespace, relfilenode, reltoastrelid, nspname, relname, relkind, relpersistence, relreplident, relnatts,
			greatest(reltuples::bigint, nullif(pg_stat_get_live_tuples(c.oid), 0)),
			(relpages::bigint + coalesce((SELECT t.relpages FROM pg_class t WHERE t.oid = c.reltoastrelid), 0)) * current_setting('block_size')::int,
			(has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')) IS NOT FALSE,
			relrowsecurity AND row_security_active(c.oid),
			CASE WHEN relnamespace = ANY (%[4]s) THEN (
				SELECT d.xmin FROM pg_depend d WHERE classid = c.tableoid AND objid = c.oid AND objsubid = 0 AND refclassid = n.tableoid LIMIT 1) END,
			i.xmin, inhparent
		FROM covered JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
			LEFT JOIN pg_inherits i ON inhrelid = c.oid AND relispartition AND NOT inhdetachpending
		ORDER BY c.oid`, firstUserOID, hasAll, oidArray(tables), oidArray(schemas)), func(r *row) {
		rel := &relation{oid: r.id(), schemaOID: r.id(), file: r.id(), toast: r.id(), schema: r.text(), name: r.text(), kind: r.char(), persistence: r.char(),
			identityKind: r.char(), lastNumber: int16(r.number()), rows: r.number(), bytes: r.number(), mayRead: r.flag(), hasPolicy: r.flag(),
			placed: r.id(), attached: r.id()}
		c.relations, c.byOID[rel.oid], parents[rel] = append(c.relations, rel), rel, r.id()
	})
	for _, rel := range c.relations {
		if rel.parent = c.byOID[parents[rel]]; rel.parent != nil {
			rel.parent.children = append(rel.parent.children, rel)
		}
	}
	return err
}

func oidsOf(relations []*relation) string {
	oids := make([]uint32, len(relations))
	for i, r := range relations {
		oids[i] = r.oid
	}
	return oidArray(oids)
}

// ofRelation reads a row that begins with the OID of a relation.
func (c *catalogs) ofRelation(each func(*relation, *row)) func(*row) {
	return func(r *row) {
		if rel := c.byOID[r.id()]; rel != nil {
			each(rel, r)
		}
	}
}

// readKeys takes a partitioned table's other unique indexes too, since its partitions may have those as their identity.
func (c *catalogs) readKeys(ctx context.Context, from *conn) error {
	return from.query(ctx, `
		SELECT indrelid, k.names, indisprimary, indisreplident
		FROM pg_index, LATERAL (
			SELECT json_agg(attname ORDER BY n) AS names, bool_and(attnotnull) AS is_whole
			FROM generate_series(0, indnkeyatts - 1) n, LATERAL (SELECT attname, attnotnull FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[n] LIMIT 1) a) k
		WHERE indrelid = ANY (`+oidsOf(c.relations)+`) AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
			AND (indisprimary OR indisreplident OR indrelid IN (SELECT partrelid FROM pg_partitioned_table)) AND k.is_whole
		ORDER BY indisreplident DESC, indisprimary DESC, indexrelid`, c.ofRelation(func(rel *relation, r *row) {
		rel.keys = append(rel.keys, uniqueKey{columns: r.names(), isPrimary: r.flag(), isIdentity: r.flag()})
	}))
}

// readAttributes reads all of them if isWhole, and otherwise those in which a partition may differ from its parent.
func (c *catalogs) readAttributes(ctx context.Context, from *conn, relations []*relation, isWhole bool) error {
	if len(relations) == 0 {
		return nil
	}
	for _, rel := range relations {
		if isWhole {
			rel.attributes = make([]attribute, 0, max(rel.lastNumber, 0))
		}
	}
	err := from.query(ctx, fmt.Sprintf(`
		SELECT attrelid, attname, attnum, atttypid, atttypmod, xmin, attgenerated, atthasmissing, array_to_string(attmissingval, '')
		FROM pg_attribute WHERE attrelid = ANY (%s) AND attnum > 0 AND NOT attisdropped AND (%t OR atthasmissing OR attgenerated <> '')`,
		oidsOf(relations), isWhole), c.ofRelation(func(rel *relation, r *row) {
		column := catalog.SourceColumn{Name: r.text(), Number: int16(r.number()), TypeOID: r.id(), Modifier: int32(r.number()), Version: r.id()}
		rel.attributes = append(rel.attributes, attribute{SourceColumn: column, generated: r.char(), hasMissing: r.flag(), missing: r.text()})
	}))
	for _, rel := range relations {
		slices.SortFunc(rel.attributes, func(a, b attribute) int { return int(a.Number - b.Number) })
	}
	return err
}

// readTypes reads those of the attributes, and those that they are made of.
func (c *catalogs) readTypes(ctx context.Context, from *conn) error {
	used := map[uint32]bool{}
	for _, rel := range c.relations {
		for i := range rel.attributes {
			used[rel.attributes[i].TypeOID] = true
		}
	}
	c.types = sourceTypes{}
	return from.query(ctx, `
		WITH RECURSIVE used(id) AS (
			SELECT unnest(`+oidArray(slices.Sorted(maps.Keys(used)))+`)
			UNION
			SELECT (SELECT coalesce(nullif(typbasetype, 0), typelem) FROM pg_type WHERE oid = id) FROM used)
		SELECT oid, format_type(oid, NULL), typbasetype, typtypmod, CASE WHEN typoutput = 'array_out'::regproc THEN typelem END, typdelim,
			(SELECT json_agg(enumlabel ORDER BY e.oid) FROM pg_enum e WHERE enumtypid = t.oid)
		FROM pg_type t WHERE oid = ANY (ARRAY(SELECT id FROM used))`, func(r *row) {
		oid := r.id()
		c.types[oid] = sourceType{name: r.text(), base: r.id(), modifier: int32(r.number()), element: r.id(), delimiter: r.char(), labels: r.names()}
	})
}

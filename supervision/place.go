package supervision

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Place is where the tables are that a client of Doris, which has no schemas, knows by the name of one database.
type Place struct{ Database, Schema string }

// Place finds a database's public schema, or else a schema of the first database. Such names
// cannot be quoted, so each is taken as it is if something has it, and otherwise folded.
func (n *Node) Place(name string) Place {
	c, folded := n.Catalog(), parse.Fold(name)
	if database := cmp.Or(c.Database(name), c.Database(folded)); database != nil {
		return Place{database.Name, catalog.PublicSchema}
	}
	if schema := findSchema(c, catalog.FirstDatabase, name); schema != nil {
		return Place{catalog.FirstDatabase, schema.Name}
	}
	return Place{Database: name} // Connect refuses it.
}

func findSchema(c *catalog.Catalog, database, name string) *catalog.Schema {
	d := c.Database(database)
	if d == nil {
		return nil
	}
	return cmp.Or(c.Schema(d.ID, name), c.Schema(d.ID, parse.Fold(name)))
}

func findTable(c *catalog.Catalog, schema *catalog.Schema, name string) *catalog.Table {
	return cmp.Or(c.Table(schema.ID, name), c.Table(schema.ID, parse.Fold(name)))
}

// maxQualifierBytes is well past the longest name of a schema, and bounds the search for its end.
const maxQualifierBytes = 256

// Table finds one on which the role has any of some privileges. Its name may begin with a schema and a dot.
func (s *Session) Table(place Place, name string, anyOf catalog.Privileges) (*catalog.Table, error) {
	c, role := s.node.Catalog(), s.settings.Role()
	schema, bare := findSchema(c, place.Database, place.Schema), name
	// A schema's name may have dots too. The first reading that names a table wins.
	for i := range min(len(name), maxQualifierBytes) {
		if name[i] != '.' {
			continue
		}
		if named := findSchema(c, place.Database, name[:i]); named != nil {
			if schema, bare = named, name[i+1:]; findTable(c, schema, bare) != nil {
				break
			}
		}
	}
	if schema != nil {
		if err := c.Require(role, schema.ID, catalog.Usage); err != nil {
			return nil, err
		}
		if table := findTable(c, schema, bare); table != nil {
			return table, c.Require(role, table.ID, anyOf)
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "table %.200q does not exist in database %q", name, place.Database)
}

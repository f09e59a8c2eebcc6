package catalog

import (
	"regexp"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Privileges is a set of them. The bits are stored.
type Privileges uint16

const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
	Maintain
)

// privilegeLetters and privilegeNames are in the order of the bits.
const privilegeLetters = "arwdDxtXUCTcm"

var privilegeNames = [...]string{
	"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE", "USAGE", "CREATE", "TEMPORARY", "CONNECT", "MAINTAIN",
}

// PrivilegeNamed returns the privilege of a name in any case, or 0.
func PrivilegeNamed(name string) Privileges {
	if strings.EqualFold(name, "TEMP") {
		return Temporary
	}
	for bit, known := range privilegeNames {
		if strings.EqualFold(name, known) {
			return 1 << bit
		}
	}
	return 0
}

// Names returns those of the privileges in the set, as GRANT spells them.
func (p Privileges) Names() (names []string) {
	for bit, name := range privilegeNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Class is a sort of object that has privileges. Views count as tables.
type Class string

const (
	DatabaseClass Class = "database"
	SchemaClass   Class = "schema"
	TableClass    Class = "table"
	SequenceClass Class = "sequence"
)

// Privileges returns all that objects of the class have.
func (c Class) Privileges() Privileges {
	switch c {
	case DatabaseClass:
		return Create | Temporary | Connect
	case SchemaClass:
		return Usage | Create
	case SequenceClass:
		return Select | Update | Usage
	default:
		return Insert | Select | Update | Delete | Truncate | References | Trigger | Maintain
	}
}

// DefaultGrants returns what holds of an object until the first GRANT or REVOKE.
func (c Class) DefaultGrants(owner ID) []Grant {
	owners := Grant{Grantee: owner, Grantor: owner, Privileges: c.Privileges()}
	if c == DatabaseClass {
		return []Grant{{Grantee: Public, Grantor: owner, Privileges: Temporary | Connect}, owners}
	}
	return []Grant{owners}
}

// Grant is what one role has given another, or Public, on an object.
type Grant struct {
	Grantee, Grantor ID
	Privileges       Privileges
	// Options are those of Privileges that the grantee may pass on.
	Options Privileges `json:",omitzero"`
}

// ACLItem returns a grant in the notation of PostgreSQL's aclitem, such as "ann=r*w/troupe".
func (c *Catalog) ACLItem(g Grant) string {
	item := []byte(c.aclName(g.Grantee) + "=")
	for bit, letter := range []byte(privilegeLetters) {
		if g.Privileges&(1<<bit) != 0 {
			item = append(item, letter)
		}
		if g.Options&(1<<bit) != 0 {
			item = append(item, '*')
		}
	}
	return string(item) + "/" + c.aclName(g.Grantor)
}

var aclItemParts = regexp.MustCompile(`^(\w*|(?:"[^"]*")+)=([a-zA-Z*]*)/(.+)$`)

// ParseACLItem undoes ACLItem.
func (c *Catalog) ParseACLItem(item string) (g Grant, err error) {
	parts := aclItemParts.FindStringSubmatch(item)
	if parts == nil {
		return g, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type aclitem: "%s"`, item)
	}
	for bit, letter := range strings.Split(privilegeLetters, "") {
		if strings.Contains(parts[2], letter) {
			g.Privileges |= 1 << bit
		}
		if strings.Contains(parts[2], letter+"*") {
			g.Options |= 1 << bit
		}
	}
	if g.Grantee, err = c.aclRole(parts[1]); err == nil {
		g.Grantor, err = c.aclRole(parts[3])
	}
	return g, err
}

func (c *Catalog) aclRole(name string) (ID, error) {
	if name == "" {
		return Public, nil
	}
	if name[0] == '"' {
		name = strings.ReplaceAll(strings.TrimSuffix(name[1:], `"`), `""`, `"`)
	}
	if role := c.Role(name); role != nil {
		return role.ID, nil
	}
	return 0, UndefinedRole(name)
}

func (c *Catalog) aclName(role ID) string {
	if role == Public {
		return ""
	}
	name := c.roles[role].Name
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

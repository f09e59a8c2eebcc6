package bind

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	resourceProperty = "storage_resource"
	ageProperty      = "cooldown_ttl"
	momentProperty   = "cooldown_datetime"
	// maxCooldownSeconds is a century, which fits a time.Duration.
	maxCooldownSeconds = 36525 * 24 * 60 * 60
)

func (b *binder) definePolicy(define *Define, s *parse.DefineStorage) error {
	name := s.Name.Text
	if s.Verb == "DROP" {
		define.Edits = []catalog.Edit{catalog.DropStoragePolicy{Name: name, IfExists: s.Excused}}
		return nil
	}
	resource, cooldown, err := b.policyProperties(s.Properties)
	switch policy := b.env.Catalog.StoragePolicy(name); {
	case err != nil:
		return err
	case s.Verb == "ALTER" && policy != nil && resource != "" && b.env.Catalog.Resource(resource) != b.env.Catalog.ResourceOf(policy):
		return sqlerr.Unsupported("changing the resource of a storage policy").WithHint("Create another policy, and give the tables that one.")
	case cooldown == nil:
		return sqlerr.New(sqlerr.InvalidParameterValue, `a storage policy needs the property "%s" or "%s"`, ageProperty, momentProperty)
	case s.Verb == "ALTER":
		define.Edits = []catalog.Edit{catalog.AlterStoragePolicy{Name: name, Cooldown: *cooldown}}
	case resource == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, `a storage policy needs the property "%s"`, resourceProperty)
	default:
		define.Edits = []catalog.Edit{catalog.CreateStoragePolicy{Name: name, Resource: resource, Cooldown: *cooldown, IfNotExists: s.Excused}}
	}
	return nil
}

func (b *binder) policyProperties(written []parse.Property) (resource string, cooldown *catalog.Cooldown, _ error) {
	for _, property := range written {
		var err *sqlerr.Error
		switch p := (catalog.Property{Name: strings.ToLower(property.Name), Value: property.Value}); {
		case p.Name == resourceProperty && resource != "":
			err = repeatedProperty(p.Name)
		case p.Name == resourceProperty:
			resource = p.Value
		case p.Name != ageProperty && p.Name != momentProperty:
			err = sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, property.Name)
		case cooldown != nil:
			err = sqlerr.New(sqlerr.InvalidParameterValue, `a storage policy takes only one "%s" or "%s"`, ageProperty, momentProperty)
		case p.Name == ageProperty:
			cooldown, err = cooldownAge(p)
		default:
			cooldown, err = b.cooldownMoment(p)
		}
		if err != nil {
			return "", nil, err.At(property.Position())
		}
	}
	return resource, cooldown, nil
}

var (
	writtenAge = regexp.MustCompile(`^(\d{1,10}) ?(s|seconds?|h|hours?|d|days?)?$`)
	ageUnits   = map[string]int64{"s": 1, "h": 60 * 60, "d": 24 * 60 * 60}
)

func cooldownAge(p catalog.Property) (*catalog.Cooldown, *sqlerr.Error) {
	if parts := writtenAge.FindStringSubmatch(strings.ToLower(p.Value)); parts != nil {
		count, _ := strconv.ParseInt(parts[1], 10, 64) // Ten digits fit.
		if seconds := count * ageUnits[cmp.Or(parts[2], "s")[:1]]; seconds <= maxCooldownSeconds {
			return &catalog.Cooldown{Seconds: seconds}, nil
		}
	}
	return nil, p.Invalid("Write a number of seconds, or of hours or days as in 12h and 30d, up to a century.")
}

func (b *binder) cooldownMoment(p catalog.Property) (*catalog.Cooldown, *sqlerr.Error) {
	at, err := time.ParseInLocation(time.DateTime, p.Value, b.env.Settings.Location())
	if at = at.UTC(); err != nil || at.Year() < 1970 || at.Year() > 9999 {
		return nil, p.Invalid("Write a time from 1970 on, as in 2031-04-09 00:00:00.")
	}
	return &catalog.Cooldown{At: at}, nil
}

// checkPolicyNamed refuses a property of a table or a partition, if it names a policy that cannot be followed.
func (b *binder) checkPolicyNamed(p placedProperty) error {
	if p.Name != catalog.StoragePolicyProperty || p.Value == "" {
		return nil
	}
	err := b.requireTiers()
	if err == nil && b.env.Catalog.StoragePolicy(p.Value) == nil {
		return catalog.UndefinedStoragePolicy(p.Value).At(p.Position())
	}
	return err
}

// setPartitionPolicy takes no names for all partitions.
func (a *alteration) setPartitionPolicy(s *parse.ModifyPartitions, policy string) error {
	if a.table.Partitioning == nil {
		return a.edit(catalog.AlterTable{ID: a.table.ID, Set: []catalog.Property{{Name: catalog.StoragePolicyProperty, Value: policy}}})
	}
	edit := catalog.SetPartitionPolicy{Table: a.table.ID, Policy: policy}
	for _, name := range s.Names {
		p, err := a.committedPartition(name)
		if err != nil {
			return err
		}
		edit.Partitions = append(edit.Partitions, p.ID)
	}
	if policy == "" && a.table.StoragePolicy != "" {
		a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, `a partition with no storage policy follows its table's, which is "%s"`, a.table.StoragePolicy))
	}
	return cmp.Or(a.enterGate(s), a.edit(edit))
}

func (b *binder) bindShowStoragePolicy(s *parse.ShowStoragePolicy) (*Query, error) {
	if s.Using {
		return b.bindShowPolicyUses(s.For)
	}
	c, l := b.env.Catalog, newListing("PolicyName", "Id", "Version", "Type", "StorageResource", "CooldownDatetime", "CooldownTtl")
	for _, p := range c.StoragePolicies() {
		moment, age := types.Null, types.TextValue(strconv.FormatInt(p.Seconds, 10))
		if !p.At.IsZero() {
			moment, age = types.TextValue(p.At.In(b.env.Settings.Location()).Format(time.DateTime)), types.Null
		}
		l.rows.AppendValues(types.TextValue(p.Name), types.TextValue(strconv.FormatUint(uint64(p.ID), 10)), types.TextValue(strconv.Itoa(p.Version)),
			types.TextValue("STORAGE"), types.TextValue(c.ResourceOf(p).Name), moment, age)
	}
	if b.env.Tiers == nil && l.rows.Len > 0 && b.env.Notify != nil {
		b.env.Notify(sqlerr.Noticef(sqlerr.Success, "storage policies have no effect on this node, whose store is in S3"))
	}
	return l.query("SHOW"), nil
}

// bindShowPolicyUses lists the tables of all databases.
func (b *binder) bindShowPolicyUses(only parse.Ident) (*Query, error) {
	if err := b.requireSuperuser("run SHOW STORAGE POLICY USING"); err != nil {
		return nil, err
	}
	c, l := b.env.Catalog, newListing("PolicyName", "Database", "Table", "Partitions")
	policies := c.StoragePolicies()
	if only.Text != "" {
		if policies = []*catalog.StoragePolicy{c.StoragePolicy(only.Text)}; policies[0] == nil {
			return nil, catalog.UndefinedStoragePolicy(only.Text).At(only.Position())
		}
	}
	tables := c.AllTables()
	for _, policy := range policies {
		for _, table := range tables {
			isNamed, partitions := table.Follows(policy)
			if !isNamed {
				continue
			}
			if len(partitions) == len(table.Partitions)+len(table.Temporary) {
				partitions = []string{"ALL"}
			}
			schema, database, name := c.SchemaByID(table.Schema), "", table.Name
			if d := c.DatabaseByID(schema.Database); d != nil { // A temporary schema is in none.
				database = d.Name
			}
			if schema.Name != catalog.PublicSchema {
				name = schema.Name + "." + name
			}
			l.add(policy.Name, database, name, strings.Join(partitions, ","))
		}
	}
	return l.query("SHOW"), nil
}

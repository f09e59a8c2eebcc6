package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const partitionZoneProperty = "partition.time_zone"

// defineZone says where the units of a new table's partitions begin. A series needs that before the other properties are read.
func (b *binder) defineZone(table *catalog.Table, properties []parse.Property) (err error) {
	find := func(name string) int {
		return slices.IndexFunc(properties, func(p parse.Property) bool { return strings.EqualFold(p.Name, name) })
	}
	at := find(partitionZoneProperty)
	if at < 0 && table.PartitionType(0).Kind == types.TimestampTZ {
		table.Partitioning.Zone, at = b.env.Settings.Location().String(), find(catalog.ZoneProperty)
	}
	if at >= 0 {
		p := properties[at]
		table.Partitioning.Zone, err = zoneOf(placedProperty{catalog.Property{Name: p.Name, Value: p.Value}, p.Pos})
	}
	return err
}

func zoneOf(p placedProperty) (string, error) {
	if zone := settings.LoadZone(p.Value); zone != nil {
		return zone.String(), nil
	}
	return "", p.Invalid("Name a time zone, such as Asia/Seoul or +09:00.").At(p.Position())
}

// checkPartitionZone has nothing left to set.
func checkPartitionZone(create *catalog.CreateTable, p catalog.Property) *sqlerr.Error {
	if table := &create.Table; table.Partitioning == nil || !isDated(table.PartitionType(0)) {
		return p.Invalid("The property applies only to a table that is partitioned by a date or a timestamp.")
	}
	return nil
}

// partitionZoneOf also speaks for a retention count, which has no property of its own for that.
func partitionZoneOf(t *catalog.Table) string {
	switch {
	case t.Partitioning == nil || t.View != nil:
		return ""
	case t.Partitioning.Zone == "" && t.Rotation != nil && t.Rotation.Rule().Unit == "":
		return settings.SpellZone(t.Rotation.Zone)
	default:
		return settings.SpellZone(t.Partitioning.Zone)
	}
}

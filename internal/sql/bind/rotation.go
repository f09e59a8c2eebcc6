package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

// setRotation returns an edit that sets those of the properties that are a rotation's, which may be none.
func (b *binder) setRotation(table *catalog.Table, properties []placedProperty) (edit catalog.SetRotation, err error) {
	edit = catalog.SetRotation{Table: table.ID, Zone: b.env.Settings.Location().String(), Now: b.env.StatementBegan}
	if by := table.Partitioning; by != nil && by.Zone != "" {
		edit.Zone = by.Zone
	}
	for _, p := range properties {
		if p.Name == catalog.ZoneProperty {
			if edit.Zone, err = zoneOf(p); err != nil {
				return edit, err
			}
		}
		if catalog.IsRotating(p.Name) {
			edit.Set = append(edit.Set, p.Property)
		}
	}
	return edit, nil
}

// defineRotation gives a new table its rotation, and the partitions that are due.
func (b *binder) defineRotation(table *catalog.Table, properties []placedProperty) error {
	edit, err := b.setRotation(table, properties)
	if err != nil || edit.Set == nil {
		return err
	}
	added, err := edit.Prepare(table)
	if err == nil {
		table.Partitions, err = table.Arranged(table.Partitions, added)
	}
	return err
}

// rotationProperties returns those that give another table the same rotation, whatever the connection's time zone.
func rotationProperties(r *catalog.Rotation) []catalog.Property {
	if r == nil {
		return nil
	}
	if r.Rule().Unit == "" || catalog.Lookup(r.Properties, catalog.ZoneProperty) != "" {
		return r.Properties
	}
	return append(slices.Clip(r.Properties), catalog.Property{Name: catalog.ZoneProperty, Value: settings.SpellZone(r.Zone)})
}

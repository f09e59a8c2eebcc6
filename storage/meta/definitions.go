package meta

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// definitions are the catalog's objects, decoded. A replica keeps them, so that DDL
// costs only the decoding of what it changes, and the other tables keep their statistics.
type definitions struct {
	// objects have their tables with the partitions.
	objects map[catalog.ID]object
}

// forget drops an object whose entry has changed.
func (d *definitions) forget(id catalog.ID) {
	if p := d.objects[id].Partition; p != nil {
		delete(d.objects, p.Table)
	}
	delete(d.objects, id)
}

// assemble returns the catalog that some values hold.
func (d *definitions) assemble(values map[valueName][]byte, nextID catalog.ID) (*catalog.Objects, error) {
	fresh := map[catalog.ID]object{}
	decode := func(id catalog.ID) (o object, err error) {
		err = json.Unmarshal(values[valueName{kindObject, id}], &o)
		fresh[id] = o
		return o, err
	}
	for name := range values {
		if _, isKnown := d.objects[name.id]; isKnown || name.kind != kindObject {
			continue
		}
		o, err := decode(name.id)
		if p := o.Partition; err == nil && p != nil && d.objects[p.Table].Table != nil && fresh[p.Table].Table == nil {
			_, err = decode(p.Table)
		}
		if err != nil {
			return nil, err
		}
	}
	if d.objects == nil {
		d.objects = map[catalog.ID]object{}
	}
	maps.Copy(d.objects, fresh)

	all, partitions := &catalog.Objects{NextID: nextID}, map[catalog.ID][]catalog.Partition{}
	for _, id := range slices.Sorted(maps.Keys(d.objects)) {
		if p := d.objects[id].Partition; p == nil {
			if err := d.objects[id].addTo(all); err != nil {
				return nil, err
			}
		} else if fresh[p.Table].Table != nil {
			partitions[p.Table] = append(partitions[p.Table], p.Partition)
		}
	}
	return all, attach(all.Tables, partitions)
}

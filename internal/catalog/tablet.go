package catalog

// TabletID names one bucket of one partition, in one index of a table. Its low
// bits are its place, which says the partition and the bucket, and the others are its plane.
type TabletID uint64

// Plane says which index of a table a tablet belongs to. A new table's base is plane 0.
type Plane uint32

const placeBits = 40

// Plane returns the index that the tablet belongs to.
func (id TabletID) Plane() Plane { return Plane(id >> placeBits) }

// InPlane returns the tablet of the same partition and bucket in another index.
func (id TabletID) InPlane(p Plane) TabletID { return id&(1<<placeBits-1) | TabletID(p)<<placeBits }

// Gate takes the claims that stand for the whole table. That of a partitioned one
// stores no row and lasts as long as the table, whatever becomes of its partitions.
func (t *Table) Gate() TabletID {
	if t.Partitioning == nil {
		return t.Partitions[0].FirstTablet
	}
	return TabletID(t.ID)
}

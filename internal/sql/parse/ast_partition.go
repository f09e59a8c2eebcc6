package parse

// Partitioning is a table's PARTITION BY clause.
type Partitioning struct {
	Pos
	List, Auto bool
	Columns    []Ident
	// Unit, unless nil, is that of a date_trunc around the one column.
	Unit       *Literal
	Partitions []PartitionDef
}

// PartitionDef declares one partition or, with a Step and no Name, a series of ranges.
type PartitionDef struct {
	Pos
	Name        Ident
	IfNotExists bool
	// Low is nil after LESS THAN. A default partition has neither bounds nor Values.
	Low, High []PartitionValue
	Values    [][]PartitionValue
	// Step is the length of each range of a series. It counts in Unit, unless the column is an integer.
	Step       *Literal
	Unit       Ident
	Properties []Property
	// Distribution and Buckets are optional.
	Distribution *Distribution
	Buckets      *Literal
}

// PartitionValue is a constant in a bound or a list.
type PartitionValue struct {
	Pos
	Text           string
	Null, Min, Max bool
}

// AddPartition adds a partition, or a series of them.
type AddPartition struct {
	PartitionDef
	Temporary bool
}

// DropPartition removes one, with its rows.
type DropPartition struct {
	Pos
	Name                       Ident
	Temporary, IfExists, Force bool
}

// RenamePartition gives one another name.
type RenamePartition struct {
	Pos
	Name, To Ident
}

// ModifyPartitions sets properties of the named partitions or, with no Names, of all.
type ModifyPartitions struct {
	Pos
	Names      []Ident
	Properties []Property
}

// ModifyDistribution is about the partitions that are made from now on.
type ModifyDistribution struct{ *Distribution }

func (*AddPartition) alteration()       {}
func (*DropPartition) alteration()      {}
func (*RenamePartition) alteration()    {}
func (*ModifyPartitions) alteration()   {}
func (*ModifyDistribution) alteration() {}

package catalog

import "slices"

// Text is SQL as it was written, with a note of each place where it names something that can be renamed.
// Package spell puts today's names there.
type Text struct {
	SQL string
	// Zone, unless empty, is the one in which its literals are read.
	Zone string `json:",omitzero"`
	// Searches says that it has a MATCH, whose answers depend on the parsers that indexes name.
	Searches bool `json:",omitzero"`
	// Mentions ascend by place.
	Mentions []Mention `json:",omitzero"`
}

// IsZero reports whether there is no text.
func (t Text) IsZero() bool { return t.SQL == "" }

// MentionKind is what stands at a place in some SQL.
type MentionKind string

const (
	// ColumnMention is Column, of the table that the text belongs to.
	ColumnMention MentionKind = "column"
	// SequenceMention is the name of the sequence Object in a string, as in nextval('s').
	SequenceMention MentionKind = "sequence"
	// FromMention is the relation Object in a FROM clause, with its alias. TableMention is the query TABLE t.
	FromMention  MentionKind = "from"
	TableMention MentionKind = "table"
	// QualifierMention is a relation's name, with its schema, before a column's.
	QualifierMention MentionKind = "qualifier"
	// StarMention is t.* or *, for the Columns of a table whose primary key the query groups by.
	StarMention MentionKind = "star"
	// CastMention is the empty place after a VARIANT's subscript that is read as the type Name. Spelled
	// as a cast, it means the same once the column is a jsonb, as it is in a dump.
	CastMention MentionKind = "cast"
)

// Mention is the bytes from Start to End of some SQL.
type Mention struct {
	Kind       MentionKind
	Start, End int
	Object     ID       `json:",omitzero"`
	Column     ColumnID `json:",omitzero"`
	// Name and Columns are what the rest of the text calls the relation and its columns.
	Name    string   `json:",omitzero"`
	Columns []string `json:",omitzero"`
	// Bare is the relation's name, if that was written without a schema.
	Bare string `json:",omitzero"`
}

// Columns returns those that the text names, each once, in the table's order.
func (t Text) Columns() []ColumnID {
	var ids []ColumnID
	for _, mention := range t.Mentions {
		if mention.Kind == ColumnMention {
			ids = append(ids, mention.Column)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Sequences returns those that the text names in strings.
func (t Text) Sequences() (ids []ID) {
	for _, mention := range t.Mentions {
		if mention.Kind == SequenceMention && !slices.Contains(ids, mention.Object) {
			ids = append(ids, mention.Object)
		}
	}
	return ids
}

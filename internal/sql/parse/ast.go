// Package parse turns SQL text, in PostgreSQL's dialect with Doris's additions,
// into a syntax tree. It resolves no name and checks no type.
//
// A tree never changes once built. It is at most MaxDepth deep, so later
// passes may recurse; lists, however long, are flat.
package parse

import "strings"

// Pos is a 1-based byte offset into the parsed text. Nodes embed the one
// that an error about them should point at: for an operator, the operator's own.
type Pos int

// Position returns the offset as sqlerr takes it.
func (p Pos) Position() int { return int(p) }

// Node is any part of a tree.
type Node interface{ Position() int }

// Ident is one name, already folded to lower case unless it was in double quotes.
// An optional Ident that was left out has no Text.
type Ident struct {
	Pos
	Text string
}

// Name is one to three identifiers joined by dots.
type Name struct {
	Pos
	Parts []string
}

// Last returns the name without its qualifiers.
func (n Name) Last() string { return n.Parts[len(n.Parts)-1] }

// Qualifiers returns all parts but the last.
func (n Name) Qualifiers() []string { return n.Parts[:len(n.Parts)-1] }

// String returns the name as error messages show it, without quotes.
func (n Name) String() string { return strings.Join(n.Parts, ".") }

// TypeName is a type as written.
type TypeName struct {
	Pos
	// Name is without "pg_catalog.". SQL's names of several words are given as
	// PostgreSQL's own: float8, varchar, bpchar, varbit, timestamp, timestamptz, time, timetz.
	Name string
	// Modifiers has the length 1 that CHAR and CHARACTER imply, except before a literal.
	Modifiers []int
	// Array marks an array of the type, of however many dimensions.
	Array bool
	// State, unless nil, is what follows AGG_STATE.
	State *StateName
}

// StateName is the f(types) of AGG_STATE<f(types)>.
type StateName struct {
	Func string
	Args []TypeName
}

// Statement is one command.
type Statement interface {
	Node
	statement()
}

// Copy is COPY ... FROM or TO, of Table or, if it is set, of Query.
type Copy struct {
	Pos
	Table   Name
	Columns []Ident
	Query   *Select
	From    bool
	// Outside is set if the other end is the server's, and not the client. It is a file's path, or the command of a Program.
	Outside *Ident
	Program bool
	// Options are in the current syntax, whichever was written.
	Options []Option
}

// Option is one entry of the option list of COPY or EXPLAIN.
type Option struct {
	Name Ident
	// Value is a word, a string or a number, if HasValue.
	Value    string
	HasValue bool
	// Columns is a list in parentheses, and All a star in its place.
	Columns []Ident
	All     bool
}

// Explain shows the plan of a *Select, an *Insert, an *Update, a *Delete or a *Merge.
type Explain struct {
	Pos
	Options   []Option
	Statement Statement
}

// Set gives a variable a value, or its default if there are no Values.
type Set struct {
	Pos
	Name   Ident
	Values []string
	Local  bool
}

// Reset gives a variable its default, or every variable if Name was left out.
type Reset struct {
	Pos
	Name Ident
}

// Show reads a variable, or every variable if Name was left out.
type Show struct {
	Pos
	Name Ident
}

// Use changes the current database.
type Use struct {
	Pos
	Database Ident
}

func (*Select) statement()  {}
func (*Copy) statement()    {}
func (*Explain) statement() {}
func (*Set) statement()     {}
func (*Reset) statement()   {}
func (*Show) statement()    {}
func (*Use) statement()     {}

package parse

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
)

// SubscriptionCommand is a statement about a subscription. One that talks to the source is never bound: a session carries it out by other statements.
type SubscriptionCommand interface {
	Statement
	Tag() string
}

// CreateSubscription is CREATE SUBSCRIPTION.
type CreateSubscription struct {
	Pos
	Name         Ident
	Connection   string
	Publications []string
	// Slot is the subscription's name, unless slot_name gives another.
	Slot                          string
	CreateSlot, CopyData, Enabled bool
	// Idle names the options that were given and have no effect here.
	Idle []string
}

// SubscriptionAction is what an ALTER SUBSCRIPTION does.
type SubscriptionAction uint8

const (
	EnableSubscription SubscriptionAction = iota
	DisableSubscription
	SetConnection
	RefreshPublication
	// SetSlot is SET (slot_name = …).
	SetSlot
	// SetIdle is a SET of only such options as have no effect here.
	SetIdle
)

// AlterSubscription is ALTER SUBSCRIPTION.
type AlterSubscription struct {
	Pos
	Name       Ident
	Action     SubscriptionAction
	Connection string
	// Source is what may be shown of the Connection. The session fills it in.
	Source string
	// Slot is empty for NONE.
	Slot     string
	CopyData bool
	Idle     []string
}

// DropSubscription is DROP SUBSCRIPTION.
type DropSubscription struct {
	Pos
	Name     Ident
	IfExists bool
}

// The statements below have no SQL. Only the server's own code builds them.

// Amend makes a subscription's edits, which may be none. It is for a superuser.
type Amend struct {
	Pos
	Edits []catalog.Edit
	// Adopts are tables whose writers it first waits for. Those among Empty must then have no row.
	Adopts, Empty []catalog.ID
	// Advance, unless nil, moves a position in the transaction's commit.
	Advance *catalog.Advance
}

// Matching names stored rows by their exact values: NULL matches NULL, but 1.0 does not match 1.00.
type Matching struct {
	Table   Name
	Columns []Ident
	// Rows has those columns, in the types that the table gives them. It has no Sel, and must not change until the statement has ended.
	Rows *vector.Batch
}

// Remove deletes one row of a Duplicate table for each that it names, as far as there are any, and counts them.
type Remove struct {
	Pos
	Matching
}

// Find yields one stored row for each that it names and that is there, in any order. No two that it names are alike.
// The result has the number of the named row, from 0 and as a bigint, and then the Wanted columns.
type Find struct {
	Pos
	Matching
	Wanted []Ident
}

func (*CreateSubscription) Tag() string { return "CREATE SUBSCRIPTION" }
func (*AlterSubscription) Tag() string  { return "ALTER SUBSCRIPTION" }
func (*DropSubscription) Tag() string   { return "DROP SUBSCRIPTION" }

func (*CreateSubscription) statement() {}
func (*AlterSubscription) statement()  {}
func (*DropSubscription) statement()   {}
func (*Amend) statement()              {}
func (*Remove) statement()             {}
func (*Find) statement()               {}

package parse

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// subscriptionStatement returns nil if what comes next is not about a subscription.
func (p *parser) subscriptionStatement(at Pos) Statement {
	switch {
	case p.accept("create subscription"):
		return p.createSubscription(at)
	case p.accept("alter subscription"):
		return p.alterSubscription(at)
	case p.accept("drop subscription"):
		drop := &DropSubscription{Pos: at, IfExists: p.accept("if exists")}
		drop.Name = p.ident()
		// Nothing depends on a subscription.
		p.accept("cascade", "restrict")
		return drop
	}
	return nil
}

func (p *parser) createSubscription(at Pos) *CreateSubscription {
	create := &CreateSubscription{Pos: at, Name: p.ident(), CreateSlot: true, CopyData: true, Enabled: true}
	p.expect("connection")
	create.Connection = p.take(stringToken).text
	p.expect("publication")
	seen := map[string]bool{}
	for _, name := range list(p, p.ident) {
		if seen[name.Text] {
			fail(name.Pos, sqlerr.New(sqlerr.DuplicateObject, `publication name "%s" used more than once`, name.Text))
		}
		create.Publications, seen[name.Text] = append(create.Publications, name.Text), true
	}
	if p.accept("with") {
		p.subscriptionOptions(func(o subscriptionOption) { o.setInCreate(create) })
	}
	if create.Slot == "" {
		if err := checkSlotName(create.Name.Text); err != nil {
			fail(create.Name.Pos, err.WithDetail("A slot is named after its subscription, unless WITH (slot_name = …) gives another name."))
		}
		create.Slot = create.Name.Text
	}
	return create
}

func (p *parser) alterSubscription(at Pos) *AlterSubscription {
	alter := &AlterSubscription{Pos: at, Name: p.ident()}
	p.refuseSubscriptionActions()
	switch {
	case p.accept("enable"):
		alter.Action = EnableSubscription
	case p.accept("disable"):
		alter.Action = DisableSubscription
	case p.accept("connection"):
		alter.Action, alter.Connection = SetConnection, p.take(stringToken).text
	case p.accept("refresh"):
		p.expect("publication")
		if alter.Action, alter.CopyData = RefreshPublication, true; p.accept("with") {
			p.subscriptionOptions(func(o subscriptionOption) {
				if o.Text != "copy_data" {
					o.unrecognized()
				}
				alter.CopyData = o.boolean()
			})
		}
	default:
		p.expect("set")
		alter.Action = SetIdle
		p.subscriptionOptions(func(o subscriptionOption) {
			if o.Text == "slot_name" {
				alter.Action, alter.Slot = SetSlot, o.slot()
			} else if o.isIdle() {
				alter.Idle = append(alter.Idle, o.Text)
			}
		})
	}
	return alter
}

func (p *parser) refuseSubscriptionActions() {
	refuseWith := func(hint string, phrases ...string) {
		if at := slices.IndexFunc(phrases, func(phrase string) bool { return p.at(phrase) }); at >= 0 {
			fail(p.pos(), sqlerr.Unsupported("ALTER SUBSCRIPTION ... %s", strings.ToUpper(phrases[at])).WithHint("%s", hint))
		}
	}
	refuseWith("Change the publication at the source, and then run ALTER SUBSCRIPTION ... REFRESH PUBLICATION.",
		"set publication", "add publication", "drop publication")
	refuseWith("No change is ever skipped. ALTER SUBSCRIPTION ... REFRESH PUBLICATION copies the table at fault again, and goes on.", "skip")
	refuseWith("Drop the subscription, empty its tables, and create it under the new name.", "rename")
	refuseWith("REASSIGN OWNED moves a role's subscriptions, with all else that it owns.", "owner to")
}

// subscriptionOption is one of WITH (…) or SET (…).
type subscriptionOption struct {
	Ident
	value    string
	hasValue bool
}

func (p *parser) subscriptionOptions(set func(subscriptionOption)) {
	var names []string
	parenthesizedList(p, func() subscriptionOption {
		o := subscriptionOption{Ident: p.label()}
		if o.hasValue = p.accept("="); o.hasValue && p.token.isLabel() {
			o.value = p.label().Text
		} else if o.hasValue {
			o.value = p.optionValue()
		}
		if slices.Contains(names, o.Text) {
			fail(o.Pos, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").WithDetail("%s is given twice.", o.Text))
		}
		names = append(names, o.Text)
		set(o)
		return o
	})
}

func (o subscriptionOption) setInCreate(create *CreateSubscription) {
	switch o.Text {
	case "slot_name":
		if create.Slot = o.slot(); create.Slot == "" {
			o.refuse("Name a slot. To use one that the source has already, add create_slot = false.")
		}
	case "create_slot":
		create.CreateSlot = o.boolean()
	case "copy_data":
		create.CopyData = o.boolean()
	case "enabled":
		create.Enabled = o.boolean()
	case "connect":
		if !o.boolean() {
			o.refuse("The tables are made from what the source publishes. With enabled = false, it reads no rows yet. pg_dump --no-subscriptions leaves this statement out.")
		}
	default:
		if o.isIdle() {
			create.Idle = append(create.Idle, o.Text)
		}
	}
}

// isIdle takes an option that changes nothing: it has no effect here, or else asks for what happens anyway. It fails for any other.
func (o subscriptionOption) isIdle() bool {
	switch o.Text {
	case "binary", "disable_on_error", "run_as_owner", "password_required":
		o.boolean()
		return true
	case "streaming":
		if o.hasValue && !isAnyOf(o.value, "parallel", "true", "on", "1", "false", "off", "0") {
			failSyntax(o.Pos, `streaming requires a Boolean value or "parallel"`)
		}
		return true
	case "synchronous_commit":
		if !isAnyOf(o.text(), "local", "remote_write", "remote_apply", "on", "off", "true", "false", "yes", "no", "1", "0") {
			fail(o.Pos, sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "synchronous_commit": "%s"`, o.value).
				WithHint("Available values: local, remote_write, remote_apply, on, off."))
		}
		return true
	case "two_phase":
		if o.boolean() {
			o.refuse("Leave it out: a prepared transaction arrives when it commits.")
		}
	case "failover":
		if o.boolean() {
			o.refuse("Leave it out. After the source has failed over, ALTER SUBSCRIPTION ... REFRESH PUBLICATION makes a new slot and a new copy.")
		}
	case "origin":
		if isAnyOf(o.text(), "none") {
			o.refuse("Leave it out: a mirror has all of the source's changes, and sends none back.")
		} else if !isAnyOf(o.value, "any") {
			fail(o.Pos, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized origin value: "%s"`, o.value))
		}
	default:
		o.unrecognized()
	}
	return false
}

func (o subscriptionOption) unrecognized() {
	failSyntax(o.Pos, `unrecognized subscription parameter: "%s"`, o.Text)
}

func (o subscriptionOption) refuse(hint string) {
	written := o.Text
	if o.hasValue {
		written += " = " + o.value
	}
	fail(o.Pos, sqlerr.Unsupported("a subscription with %s", written).WithHint("%s", hint))
}

func (o subscriptionOption) boolean() bool {
	if o.hasValue && !isAnyOf(o.value, "true", "on", "1", "false", "off", "0") {
		failSyntax(o.Pos, "%s requires a Boolean value", o.Text)
	}
	return !isAnyOf(o.value, "false", "off", "0")
}

func (o subscriptionOption) text() string {
	if !o.hasValue {
		failSyntax(o.Pos, "%s requires a parameter", o.Text)
	}
	return o.value
}

// slot returns "" for NONE.
func (o subscriptionOption) slot() string {
	if o.text() == "none" {
		return ""
	}
	if err := checkSlotName(o.value); err != nil {
		fail(o.Pos, err)
	}
	return o.value
}

// maxSlotNameBytes is PostgreSQL's limit.
const maxSlotNameBytes = 63

func checkSlotName(name string) *sqlerr.Error {
	switch {
	case name == "":
		return sqlerr.New(sqlerr.InvalidName, `replication slot name "" is too short`)
	case len(name) > maxSlotNameBytes:
		return sqlerr.New(sqlerr.NameTooLong, `replication slot name "%.*s" is too long`, maxQuotedChars, name)
	case strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "":
		return sqlerr.New(sqlerr.InvalidName, `replication slot name "%s" contains invalid character`, name).
			WithHint("A slot's name has only lower case letters, digits and underscores.")
	}
	return nil
}

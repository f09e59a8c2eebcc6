package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/types"
)

func (r *Reader) pgStatActivity() rows {
	type backend = activity.Backend
	waiting := func(forLock, forClient string) func(backend) value {
		return func(b backend) value {
			return either(b.Waits, text(forLock), only(b.State != "" && b.State != activity.Active, text(forClient)))
		}
	}
	return rowsOf(r.Backends(), columns[backend]{
		"datid": func(b backend) value {
			id, err := r.databaseNamed(b.Database)
			return only(err == nil, number(id))
		},
		"usesysid":         func(b backend) value { return number(b.Role) },
		"datname":          func(b backend) value { return text(b.Database) },
		"pid":              func(b backend) value { return number(b.PID) },
		"usename":          func(b backend) value { return text(b.User) },
		"application_name": func(b backend) value { return text(b.Application) },
		"client_addr":      func(b backend) value { return only(b.Client.IsValid(), text(b.Client.Addr().String())) },
		"client_port":      func(b backend) value { return only(b.Client.IsValid(), number(b.Client.Port())) },
		"backend_start":    func(b backend) value { return moment(b.Start) },
		"xact_start":       func(b backend) value { return moment(b.TransactionStart) },
		"query_start":      func(b backend) value { return moment(b.QueryStart) },
		"state_change":     func(b backend) value { return moment(b.StateChanged) },
		"wait_event_type":  waiting("Lock", "Client"),
		"wait_event":       waiting("transactionid", "ClientRead"),
		"state":            func(b backend) value { return optional(string(b.State)) },
		"query":            func(b backend) value { return text(b.Query) },
	})
}

func (r *Reader) pgPreparedStatements() rows {
	type prepared = activity.Prepared
	return rowsOf(r.PreparedStatements(), columns[prepared]{
		"name":         func(p prepared) value { return text(p.Name) },
		"statement":    func(p prepared) value { return text(p.SQL) },
		"prepare_time": func(p prepared) value { return moment(p.Time) },
		"from_sql":     func(p prepared) value { return boolean(p.FromSQL) },
		"parameter_types": func(p prepared) value {
			return array(types.RegType, append([]types.Type{}, p.Params...), typeReference)
		},
		"result_types": func(p prepared) value {
			return array(types.RegType, p.Columns, func(c activity.Column) value { return typeReference(c.Type) })
		},
	})
}

func (r *Reader) pgCursors() rows {
	type cursor = activity.Cursor
	return rowsOf(r.Cursors(), columns[cursor]{
		"name":          func(c cursor) value { return text(c.Name) },
		"statement":     func(c cursor) value { return text(c.SQL) },
		"is_holdable":   func(c cursor) value { return boolean(c.Holdable) },
		"is_binary":     func(c cursor) value { return boolean(c.Binary) },
		"is_scrollable": constant[cursor](boolean(false)),
		"creation_time": func(c cursor) value { return moment(c.Time) },
	})
}

func (r *Reader) pgSettings() rows {
	type setting = settings.Described
	return rowsOf(r.Settings.All(), columns[setting]{
		"name":       func(s setting) value { return text(s.Name) },
		"setting":    func(s setting) value { return text(s.Raw) },
		"unit":       func(s setting) value { return optional(s.Unit) },
		"short_desc": func(s setting) value { return text(s.Description) },
		"context":    func(s setting) value { return text(s.Context) },
		"vartype":    func(s setting) value { return text(s.Type) },
		"source":     func(s setting) value { return text(s.Source) },
		"boot_val":   func(s setting) value { return text(s.Boot) },
		"reset_val":  func(s setting) value { return text(s.Reset) },
	})
}

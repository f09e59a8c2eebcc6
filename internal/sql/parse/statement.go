package parse

import (
	"slices"
	"strings"
)

// unsupportedCommands begin the other statements of PostgreSQL and of Doris. Longer phrases come first.
var unsupportedCommands = []string{
	"admin", "call", "cancel", "checkpoint",
	"clean", "cluster", "do",
	"export", "help", "import foreign schema", "install plugin", "kill", "listen", "load",
	"notify", "pause", "refresh", "reindex",
	"restore", "resume", "security label", "stop",
	"switch", "sync", "uninstall plugin", "unlock", "unset", "warm up",
}

// objectKinds follow CREATE, ALTER or DROP in statements that are not supported.
var objectKinds = []string{
	"access method", "aggregate", "alias function", "cast", "catalog", "collation", "constraint trigger", "conversion",
	"database", "default conversion", "dictionary", "domain", "encryptkey", "event trigger", "extension",
	"external", "file", "foreign data wrapper", "foreign table", "function", "global", "index", "inverted index",
	"job", "language", "large object", "local", "materialized view", "operator", "policy",
	"procedural language", "procedure", "publication", "read only repository", "repository", "resource",
	"routine load", "routine", "row policy", "rule", "schema", "server", "sql_block_rule", "stage",
	"statistics", "stats", "storage", "subscription", "system", "tablespace", "text search",
	"transform", "trigger", "trusted", "type", "unlogged", "view", "workload",
}

// dorisListings are the SHOW statements of Doris that would otherwise read as the name of a variable.
var dorisListings = strings.Fields(`backup broker catalogs charset collation data delete engines events export
	functions grants load plugins privileges processlist property repositories restore roles schemas
	stages status trash triggers variables views warnings`)

func (p *parser) statements() (statements []Statement, spans []Span) {
	var last Span
	for p.token.kind != endToken {
		if p.accept(";") {
			continue
		}
		if last.To > 0 {
			spans = append(spans, last)
		}
		last.From = p.token.start
		statements = append(statements, p.withInto(p.statement()))
		last.To = p.previousEnd
		if !p.atStatementEnd() {
			p.unexpected()
		}
		p.placeHints()
	}
	if spans != nil {
		spans = append(spans, last)
	}
	return statements, spans
}

func (p *parser) statement() Statement {
	at := p.pos()
	if subscription := p.subscriptionStatement(at); subscription != nil {
		return subscription
	}
	if access := p.accessStatement(at); access != nil {
		return access
	}
	if refresh := p.refreshStatement(at); refresh != nil {
		return refresh
	}
	if routine := p.routineStatement(at); routine != nil {
		return routine
	}
	if build := p.buildStatement(at); build != nil {
		return build
	}
	if bin := p.binStatement(at); bin != nil {
		return bin
	}
	if node := p.nodeStatement(at); node != nil {
		return node
	}
	if storage := p.storageStatement(at); storage != nil {
		return storage
	}
	switch {
	case p.at("select", "insert", "update", "delete", "merge", "values", "table", "with", "("):
		return p.queryOrChange()
	case p.atTransaction():
		return p.transaction(at)
	case p.accept("copy"):
		return p.copy(at)
	case p.accept("lock"):
		return p.lockTables(at)
	case p.accept("explain"):
		return p.explain(at)
	case p.accept("create"):
		return p.create(at)
	case p.accept("drop"):
		return p.drop(at)
	case p.at(connectionCommands...):
		return p.connectionCommand(at)
	case p.accept("set constraints all immediate", "set constraints all deferred"):
		return &Forget{Pos: at, Tag: "SET CONSTRAINTS"}
	case p.accept("set"):
		return p.set(at)
	case p.accept("reset"):
		return &Reset{Pos: at, Name: p.variableOrAll()}
	case p.accept("show"):
		return p.show(at)
	case p.accept("use"):
		return &Use{Pos: at, Database: p.ident()}
	case p.accept("desc", "describe"):
		p.refuseAs("DESCRIBE of a query", "select", "with")
		describe := &Describe{Pos: at, Table: p.tableName(), All: p.accept("all")}
		p.refuseAfter("DESCRIBE ... ", "partition")
		return describe
	case p.accept("admin check table"):
		return p.checkTable(at)
	case p.accept("admin compact"):
		return p.compact(at)
	case p.accept("backup"):
		return p.backup(at)
	case p.accept("alter"):
		return p.alter(at)
	case p.accept("comment on"):
		return p.comment(at)
	case p.accept("truncate"):
		return p.truncate(at)
	case p.at("vacuum", "analyze", "analyse"):
		return p.maintain(at)
	default:
		p.refusePhrases(unsupportedCommands...)
	}
	p.unexpected()
	return nil
}

func (p *parser) explain(at Pos) *Explain {
	explain := &Explain{Pos: at}
	if p.at("(") && !p.at("( (") && !p.atSubquery() {
		explain.Options = parenthesizedList(p, p.option)
	} else {
		if p.at("analyze", "analyse") {
			explain.Options = append(explain.Options, Option{Name: p.label()})
		}
		if p.at("verbose") {
			explain.Options = append(explain.Options, Option{Name: p.label()})
		}
	}
	p.refuseAfter("EXPLAIN ", "all", "analyzed", "distributed", "graph", "logical", "memo",
		"optimized", "parsed", "physical", "plan", "rewritten", "shape", "tree")
	p.refusePhrases("declare", "create", "refresh")
	if inner := p.pos(); p.accept("execute") {
		explain.Statement = p.execute(inner)
	} else {
		explain.Statement = p.queryOrChange()
	}
	return explain
}

func (p *parser) set(at Pos) *Set {
	local := p.peek(1).isLabel() && !p.peek(1).is("to") && p.accept("local")
	if !local && !p.at("session authorization") {
		p.accept("session")
	}
	set := p.setting(at)
	set.Local = local
	return set
}

func (p *parser) setting(at Pos) *Set {
	if next := p.peek(1); !next.is("=") && !next.is("to") && !next.is(".") {
		p.refuseAfter("SET ", "global",
			"constraints", "xml option", "password", "property", "catalog")
		name := Ident{Pos: p.pos()}
		switch {
		case p.accept("time zone"):
			if name.Text = "timezone"; p.accept("interval") {
				offset := p.stringLiteral()
				if !p.accept("hour to minute") {
					p.refuseAfter("SET TIME ZONE INTERVAL ... ", intervalFields...)
				}
				return &Set{Pos: at, Name: name, Values: []string{"INTERVAL " + QuoteString(offset.Text)}}
			}
			if p.accept("local") {
				return &Set{Pos: at, Name: name}
			}
		case p.accept("role"):
			name.Text = "role"
		case p.accept("session authorization"):
			name.Text = "session_authorization"
		case p.accept("names"):
			name.Text = "client_encoding"
		case p.accept("schema"):
			name.Text = "search_path"
		}
		if name.Text != "" {
			if p.accept("default") {
				return &Set{Pos: at, Name: name}
			}
			return &Set{Pos: at, Name: name, Values: []string{p.optionValue()}}
		}
	}
	p.refuseAs("a variable with @", "@", "@@")
	set := &Set{Pos: at, Name: p.variable()}
	p.refuseAfter("SET ... ", "from current")
	if !p.accept("=") {
		p.expect("to")
	}
	if !p.accept("default") {
		set.Values = list(p, p.optionValue)
	}
	return set
}

// optionValue reads a word, a string or a signed number.
func (p *parser) optionValue() string {
	switch {
	case p.token.kind == stringToken:
		return p.next().text
	case p.token.isLabel() && p.token.class() != reserved, p.at("on", "true", "false"):
		return p.next().text
	}
	sign := ""
	if p.accept("-") {
		sign = "-"
	} else {
		p.accept("+")
	}
	if !p.token.isNumber() {
		p.unexpected()
	}
	return sign + p.next().text
}

func (p *parser) variable() Ident {
	name := p.qualify(p.ident())
	return Ident{Pos: name.Pos, Text: name.String()}
}

func (p *parser) variableOrAll() Ident {
	at := p.pos()
	switch {
	case p.accept("all"):
		return Ident{}
	case p.accept("time zone"):
		return Ident{Pos: at, Text: "timezone"}
	case p.accept("transaction isolation level"):
		return Ident{Pos: at, Text: "transaction_isolation"}
	case p.accept("session authorization"):
		return Ident{Pos: at, Text: "session_authorization"}
	default:
		return p.variable()
	}
}

func (p *parser) show(at Pos) Statement {
	if show := p.showPartitions(at); show != nil {
		return show
	}
	if show := p.showIndexes(at); show != nil {
		return show
	}
	first := p.token
	var show Statement
	switch {
	case p.accept("create table"):
		return &ShowCreateTable{Pos: at, Table: p.tableName()}
	case p.accept("create materialized view"):
		return p.showCreateMaterializedView(at)
	case p.accept("create view"):
		return &ShowCreateTable{Pos: at, Table: p.tableName(), OnlyView: true}
	case p.accept("columns from", "columns in"):
		show = &Describe{Pos: at, Table: p.tableName()}
	case p.accept("databases"):
		show = &ShowDatabases{Pos: at}
	case p.accept("tables"):
		tables := &ShowTables{Pos: at}
		if p.accept("from", "in") {
			tables.From = p.schemaName()
		}
		show = tables
	case first.kind == wordToken && slices.Contains(dorisListings, first.text), p.at("create", "full", "table"):
		p.next()
	default:
		show = &Show{Pos: at, Name: p.variableOrAll()}
	}
	// Doris has a hundred more SHOW statements, so any further word is taken for one of them.
	if show == nil || p.token.kind == wordToken {
		feature := "SHOW " + first.text
		if p.token.kind == wordToken {
			feature += " " + p.token.text
		}
		refuse(first.pos(), strings.ToUpper(feature))
	}
	return show
}

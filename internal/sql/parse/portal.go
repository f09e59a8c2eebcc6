package parse

import (
	"math"
	"strconv"
	"strings"
)

// connectionCommands begin the statements about what a connection has prepared, opened or cached.
var connectionCommands = []string{"prepare", "execute", "deallocate", "declare", "fetch", "move", "close", "discard", "unlisten"}

func (p *parser) connectionCommand(at Pos) Statement {
	switch command := p.next().text; command {
	case "prepare":
		return p.prepare(at)
	case "execute":
		return p.execute(at)
	case "deallocate":
		if p.peek(1).isLabel() {
			p.accept("prepare")
		}
		return &Deallocate{Pos: at, Name: p.identOrAll()}
	case "declare":
		return p.declare(at)
	case "fetch", "move":
		return p.fetchRows(&Fetch{Pos: at, Move: command == "move", Count: 1})
	case "close":
		return &Close{Pos: at, Cursor: p.identOrAll()}
	case "discard":
		return p.discard(at)
	default:
		if !p.accept("*") {
			p.ident()
		}
		return &Forget{Pos: at, Tag: "UNLISTEN"}
	}
}

func (p *parser) identOrAll() Ident {
	if p.accept("all") {
		return Ident{}
	}
	return p.ident()
}

func (p *parser) prepare(at Pos) *Prepare {
	if p.at("transaction") && p.peek(1).kind == stringToken {
		refuse(at, "PREPARE TRANSACTION")
	}
	prepare := &Prepare{Pos: at, Name: p.ident()}
	if p.at("(") {
		prepare.Types = parenthesizedList(p, p.typeName)
	}
	p.expect("as")
	prepare.Statement = p.withInto(p.queryOrChange())
	prepare.SQL = p.textFrom(at)
	return prepare
}

func (p *parser) execute(at Pos) *Execute {
	execute := &Execute{Pos: at, Name: p.ident()}
	if p.at("(") {
		execute.Args = parenthesizedList(p, p.expr)
	}
	return execute
}

func (p *parser) declare(at Pos) *Declare {
	declare := &Declare{Pos: at, Name: p.ident(), SQL: p.lexer.source}
	// Every cursor reads a snapshot, so both kinds of sensitivity describe it.
	for p.at("binary", "no scroll", "insensitive", "asensitive") {
		declare.Binary = declare.Binary || p.at("binary")
		p.accept("binary", "no scroll", "insensitive", "asensitive")
	}
	p.refuseAfter("DECLARE ... ", "scroll")
	p.expect("cursor")
	if declare.Hold = p.accept("with hold"); !declare.Hold {
		p.accept("without hold")
	}
	p.expect("for")
	declare.Query = p.query()
	return declare
}

func (p *parser) fetchRows(fetch *Fetch) *Fetch {
	prefix := "FETCH "
	if fetch.Move {
		prefix = "MOVE "
	}
	// A direction's word that ends the statement is the cursor's name.
	if next := p.peek(1); next.kind != endToken && !next.is(";") {
		p.refuseAfter(prefix, "prior", "last", "backward")
		switch {
		case p.accept("next"):
		case p.accept("first"):
			fetch.Direction = Absolute
		case p.accept("absolute"):
			fetch.Direction, fetch.Count = Absolute, p.fetchCount(prefix)
		case p.accept("relative"):
			fetch.Direction, fetch.Count = Relative, p.fetchCount(prefix)
		default:
			if p.accept("forward"); p.accept("all") {
				fetch.Count = math.MaxInt64
			} else if p.token.isNumber() || p.at("+", "-") {
				fetch.Count = p.fetchCount(prefix)
			}
		}
		p.accept("from", "in")
	}
	fetch.Cursor = p.ident()
	return fetch
}

func (p *parser) fetchCount(prefix string) int64 {
	p.refuseAs(prefix+"with a negative count", "-")
	p.accept("+")
	count, err := strconv.ParseInt(strings.ReplaceAll(p.token.text, "_", ""), 10, 64)
	if !p.token.isNumber() || err != nil {
		p.unexpected()
	}
	p.next()
	return count
}

func (p *parser) discard(at Pos) Statement {
	switch {
	case p.accept("temp", "temporary"):
		return &DiscardTemporary{Pos: at}
	case p.accept("plans"):
		return &Forget{Pos: at, Tag: "DISCARD PLANS"}
	case p.accept("sequences"):
		return &DiscardSequences{Pos: at}
	default:
		p.expect("all")
		return &DiscardAll{Pos: at}
	}
}

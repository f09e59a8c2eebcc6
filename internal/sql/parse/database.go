package parse

import (
	"slices"
	"strings"
)

var byteOrderLocales = []string{"c", "posix", "c.utf-8", "c.utf8"}

// databaseOptions has the values that describe every database: it starts empty, and its text is UTF-8 that sorts by bytes.
var databaseOptions = map[string][]string{
	"template": {"template0", "template1"}, "encoding": {"utf8", "utf-8", "unicode"}, "locale_provider": {"builtin", "libc"},
	"locale": byteOrderLocales, "builtin_locale": byteOrderLocales, "lc_collate": byteOrderLocales, "lc_ctype": byteOrderLocales,
}

func (p *parser) createDatabase(at Pos) *CreateDatabase {
	create := &CreateDatabase{Pos: at, IfNotExists: p.accept("if not exists"), Name: p.ident()}
	if p.accept("properties") {
		create.Properties = parenthesizedList(p, p.property)
	}
	for p.accept("with"); p.token.kind == wordToken; {
		at, option := p.pos(), p.next().text
		feature := "CREATE DATABASE ... " + strings.ToUpper(option)
		switch p.accept("="); {
		case option == "owner":
			once(at, &create.Owner, p.roleName())
		case databaseOptions[option] == nil:
			refuse(at, feature)
		case !p.accept("default"):
			if value := p.optionValue(); !slices.Contains(databaseOptions[option], strings.ToLower(value)) {
				refuse(at, feature+" "+value)
			}
		}
	}
	return create
}

package parse

import (
	"maps"
	"slices"
	"strings"
)

// keywordClass says what a bare word may name. The classes are PostgreSQL's;
// Doris's words are all unreserved, and known by their place.
type keywordClass uint8

const (
	unreserved   keywordClass = iota
	columnOnly                // names a column or a table, but no function or type of its own
	functionOnly              // names a function or a type, but no column or table
	reserved
)

var keywords = func() map[string]keywordClass {
	classes := map[string]keywordClass{}
	for class, words := range [...]string{
		columnOnly: `between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping
			inout int integer interval least national nchar none normalize nullif numeric out overlay position precision
			real row setof smallint substring time timestamp treat trim values varchar xmlattributes xmlconcat xmlelement
			xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`,
		functionOnly: `authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull
			join left like natural notnull outer overlaps right similar tablesample verbose`,
		reserved: `all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
			current_catalog current_date current_role current_time current_timestamp current_user default deferrable desc
			distinct do else end except false fetch for foreign from grant group having in initially intersect into lateral
			leading limit localtime localtimestamp not null offset on only or order placing primary references returning
			select session_user some symmetric table then to trailing true union unique user using variadic when where
			window with`,
	} {
		for word := range strings.FieldsSeq(words) {
			classes[word] = keywordClass(class)
		}
	}
	return classes
}()

// labelsNeedingAS are the words that end a select item unless AS comes first.
// PostgreSQL adds the fields of an interval, which Doris's users write bare: year(d) year.
var labelsNeedingAS = strings.Fields(`array as char character create except fetch filter for from grant group having
	intersect into isnull limit notnull offset on order over overlaps precision returning to union varying where window
	with within without`)

// Keyword is a word that cannot stand bare wherever another can.
type Keyword struct {
	Word string
	// Category is PostgreSQL's letter for the word's class.
	Category    byte
	IsBareLabel bool
}

// Keywords lists them by the alphabet.
func Keywords() (all []Keyword) {
	words := slices.AppendSeq(slices.Clone(labelsNeedingAS), maps.Keys(keywords))
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		all = append(all, Keyword{word, "UCTR"[keywords[word]], !slices.Contains(labelsNeedingAS, word)})
	}
	return all
}

// isLabel reports whether t can be a name where even a reserved word can, as after AS or a dot.
func (t token) isLabel() bool {
	return t.kind == wordToken || t.kind == doubleQuotedToken || t.kind == backtickToken
}

// isName reports whether t can name a column or a table.
func (t token) isName() bool { return t.isLabel() && t.class() <= columnOnly }

func (t token) class() keywordClass {
	if t.kind != wordToken {
		return unreserved
	}
	return keywords[t.text]
}

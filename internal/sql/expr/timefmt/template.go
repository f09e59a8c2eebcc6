// Package timefmt writes and reads times by patterns: the templates of
// PostgreSQL's to_char, and the formats with percent signs of Doris's date_format.
package timefmt

import (
	"strings"
	"unicode/utf8"
)

// field is what a pattern stands for.
type field uint8

const (
	literal field = iota
	// Fields that are numbers.
	hour12
	hour24
	minute
	second
	fraction // of a second, whose digits are the pattern's width
	roundedFraction
	secondOfDay
	year
	yearWithComma
	isoYear
	century
	quarter
	month
	weekOfYear
	weekOfMonth
	isoWeek
	dayOfYear
	dayOfISOYear
	day
	julianDay
	// Fields that are numbers, and that an interval lacks.
	weekday
	isoWeekday
	// Fields that are not plain numbers.
	meridiem
	romanMonth
	fixedMode
	// Fields that are not plain numbers, and that an interval lacks.
	era
	monthName
	dayName
	zoneName
	zoneOffset
	zoneHours
	zoneMinutes
)

func (f field) isNumber() bool      { return f > literal && f < meridiem }
func (f field) needsCalendar() bool { return f == weekday || f == isoWeekday || f >= era }

// pattern is the meaning of a template's keyword.
type pattern struct {
	field field
	// width is the digits of a number, or the letters to which a name is cut or padded.
	width int
	// names are those of a field that is a word, in the keyword's case.
	names []string
}

var (
	monthNames = strings.Fields("January February March April May June July August September October November December")
	dayNames   = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	// The usual abbreviations.
	shortMonthNames = mapNames(monthNames, func(name string) string { return name[:3] })
	shortDayNames   = mapNames(dayNames, func(name string) string { return name[:3] })
)

func mapNames(names []string, change func(string) string) (changed []string) {
	for _, name := range names {
		changed = append(changed, change(name))
	}
	return changed
}

const longestKeyword = len("MONTH")

var patterns = func() map[string]pattern {
	byKeyword := map[string]pattern{
		"Month": {monthName, 9, monthNames}, "Mon": {monthName, 3, shortMonthNames},
		"Day": {dayName, 9, dayNames}, "Dy": {dayName, 3, shortDayNames},
	}
	add := func(f field, width int, keywords string, names ...string) {
		for keyword := range strings.FieldsSeq(keywords) {
			byKeyword[keyword] = pattern{f, width, mapNames(names, strings.ToUpper)}
			byKeyword[strings.ToLower(keyword)] = pattern{f, width, mapNames(names, strings.ToLower)}
		}
	}
	for f, keywords := range map[field]string{
		hour12: "HH HH12", hour24: "HH24", minute: "MI", second: "SS", century: "CC", month: "MM", weekOfYear: "WW",
		isoWeek: "IW", day: "DD", zoneName: "TZ", zoneOffset: "OF", zoneHours: "TZH", zoneMinutes: "TZM",
	} {
		add(f, 2, keywords)
	}
	for f, keyword := range map[field]string{
		quarter: "Q", weekOfMonth: "W", julianDay: "J", weekday: "D", isoWeekday: "ID", yearWithComma: "Y,YYY", fixedMode: "FX",
	} {
		add(f, 1, keyword)
	}
	for digits := 1; digits <= 4; digits++ {
		add(year, digits, "YYYY"[:digits])
		add(isoYear, digits, "IYYY"[:digits])
	}
	for digits := 1; digits <= 6; digits++ {
		add(roundedFraction, digits, "FF"+string(rune('0'+digits)))
	}
	add(fraction, 3, "MS")
	add(fraction, 6, "US")
	add(secondOfDay, 4, "SSSS")
	add(secondOfDay, 5, "SSSSS")
	add(dayOfYear, 3, "DDD")
	add(dayOfISOYear, 3, "IDDD")
	add(meridiem, 0, "AM PM", "AM", "PM")
	add(meridiem, 0, "A.M. P.M.", "A.M.", "P.M.")
	add(era, 0, "AD BC", "AD", "BC")
	add(era, 0, "A.D. B.C.", "A.D.", "B.C.")
	add(monthName, 9, "MONTH", monthNames...)
	add(monthName, 3, "MON", shortMonthNames...)
	add(dayName, 9, "DAY", dayNames...)
	add(dayName, 3, "DY", shortDayNames...)
	add(romanMonth, 4, "RM", strings.Fields("I II III IV V VI VII VIII IX X XI XII")...)
	return byKeyword
}()

// Template is a compiled format of to_char, to_date or to_timestamp. It never changes.
type Template struct{ nodes []node }

// node is a keyword with its modifiers, or one character.
type node struct {
	*pattern
	// text is the keyword or the character.
	text string
	// ordinal is "TH", "th" or empty.
	ordinal string
	// fill is FM, which drops padding, and translate is TM, which drops that of names.
	fill, translate, quoted bool
}

var character = &pattern{field: literal}

// Compile reads a template. Whatever is not a keyword stands for itself.
func Compile(source string) *Template {
	t := &Template{}
	for quoted := false; source != ""; {
		if !quoted {
			var n node
			if n, source = cutKeyword(source); n.pattern != nil {
				t.nodes = append(t.nodes, n)
				continue
			}
		}
		switch {
		case source == "":
			return t
		case source[0] == '"':
			quoted, source = !quoted, source[1:]
			continue
		case len(source) > 1 && source[0] == '\\' && (quoted || source[1] == '"'):
			source = source[1:]
		}
		_, size := utf8.DecodeRuneInString(source)
		t.nodes, source = append(t.nodes, node{pattern: character, text: source[:size], quoted: quoted}), source[size:]
	}
	return t
}

// cutKeyword reads a keyword and its modifiers. A prefix is dropped even if no keyword follows.
func cutKeyword(source string) (n node, rest string) {
	firstTwo := func() string { return source[:min(2, len(source))] }
	switch firstTwo() {
	case "FM", "fm":
		n.fill, source = true, source[2:]
	case "TM", "tm":
		n.translate, source = true, source[2:]
	}
	for size := min(longestKeyword, len(source)); size > 0; size-- {
		p, ok := patterns[source[:size]]
		if !ok {
			continue
		}
		n.pattern, n.text, source = &p, source[:size], source[size:]
		switch suffix := firstTwo(); suffix {
		case "TH", "th":
			n.ordinal, source = suffix, source[2:]
		case "SP":
			source = source[2:]
		}
		break
	}
	return n, source
}

package types

import "strings"

// datetimeWord is what a word means in a date and time.
type datetimeWord struct {
	part  parts
	value int
}

var datetimeWords = func() map[string]datetimeWord {
	words := map[string]datetimeWord{}
	add := func(part parts, value int, names string) {
		for name := range strings.FieldsSeq(names) {
			words[name] = datetimeWord{part, value}
		}
	}
	for i, names := range []string{
		"jan january", "feb february", "mar march", "apr april", "may", "jun june", "jul july",
		"aug august", "sep sept september", "oct october", "nov november", "dec december",
	} {
		add(monthPart, i+1, names)
	}
	add(0, 0, "t at on")
	add(eraPart, 0, "ad")
	add(eraPart, 1, "bc")
	add(meridiemPart, 0, "am")
	add(meridiemPart, 1, "pm")
	add(weekdayPart, 0, `sun sunday mon monday tue tues tuesday wed weds wednesday
		thu thur thurs thursday fri friday sat saturday`)
	add(dateParts, -1, "yesterday")
	add(dateParts, 0, "today j")
	add(dateParts, 1, "tomorrow")
	add(dateParts|clockPart|zonePart, 0, "now")
	add(clockPart|zonePart, 0, "allballs")
	return words
}()

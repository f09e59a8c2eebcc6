package types

import "strings"

// datetimeWord is what a word means in a date and time.
type datetimeWord struct {
	part  parts
	value int
}

// zoneArea is the value of a word that starts a zone's name, as in Europe/Paris.
const zoneArea = 1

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
	add(zonePart, zoneArea, "africa america antarctica arctic asia atlantic australia brazil canada etc europe indian mexico pacific us")
	add(zonePart, 0, `z zulu ut utc uct gmt wet bst cet cest met mest mez mesz eet eest msk msd idt
		wat eat sast ist pkt npt ict sgt myt hkt pht jst kst awst acst acdt aest aedt nzst nzdt
		nst ndt ast adt est edt cst cdt mst mdt pst pdt akst akdt hst art brt brst clt clst cot pet`)
	return words
}()

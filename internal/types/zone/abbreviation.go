package zone

import (
	"strings"
	"time"
)

// common holds the abbreviations that mean the same to every connection whose own zone does not use them.
var common = func() map[string]*time.Location {
	byName := map[string]*time.Location{}
	for minutesEast, names := range map[int]string{
		-600: "hst", -540: "akst", -480: "akdt pst", -420: "mst pdt", -360: "cst mdt", -300: "cdt cot est pet",
		-240: "ast bot edt", -210: "nst", -180: "adt brt clst uyt", -150: "ndt", -120: "brst", -60: "azot",
		0: "gmt uct ut utc wet z zulu", 60: "bst cet met mez wat", 120: "cest eet ist mest mesz sast",
		180: "eat eest idt", 240: "msd mut", 270: "aft", 300: "pkt uzt", 345: "npt", 360: "bdt btt", 390: "mmt",
		420: "ict", 480: "awst bnt hkt myt pht", 540: "jst kst", 570: "acst", 600: "aest pgt", 630: "acdt",
		660: "aedt", 720: "fjt nzst nzt", 765: "chast", 780: "nzdt", 825: "chadt",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = time.FixedZone(strings.ToUpper(name), minutesEast*60)
		}
	}
	return byName
}()

// shifting holds the abbreviations whose offset has changed with that of a zone.
var shifting = map[string]string{
	"art": "america/argentina/buenos_aires", "clt": "america/santiago", "msk": "europe/moscow",
	"sgt": "asia/singapore", "vet": "america/caracas",
}

// Abbreviated returns the zone of an abbreviation in lower case, or nil.
// Those of the zone current, which may be nil, come first: CST is China's time in Shanghai.
func Abbreviated(name string, current *time.Location) *time.Location {
	if current != nil && current != time.UTC {
		if e, ok := entries()[strings.ToLower(current.String())]; ok && e.abbreviations()[name] != nil {
			return e.abbreviations()[name]
		}
	}
	home, ok := shifting[name]
	if !ok {
		return common[name]
	}
	if location := entries()[home].abbreviations()[name]; location != nil {
		return location
	}
	return entries()[home].location()
}

// lastIrregularYear is later than every change in the database that no yearly rule describes.
const lastIrregularYear = 2100

// abbreviationsOf returns, for each abbreviation of a zone, a zone that has the offset which it last stood for.
func abbreviationsOf(location *time.Location) map[string]*time.Location {
	uses := map[string][]change{}
	for at := (time.Time{}).In(location); at.Year() < lastIrregularYear; {
		name, east := at.Zone()
		if earlier := uses[name]; len(earlier) == 0 || earlier[len(earlier)-1].east != east {
			uses[name] = append(earlier, change{at.Unix(), east})
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		// Under a yearly rule, Go ends the last stretch of a leap year a day early.
		if !end.After(at) {
			end = at.Add(24 * time.Hour)
		}
		at = end
	}
	byName := make(map[string]*time.Location, len(uses))
	for name, changes := range uses {
		byName[strings.ToLower(name)] = assemble(name, changes, "")
	}
	return byName
}

package zone

import (
	"testing"
	"time"
)

func TestEveryZoneKnowsItsOwnAbbreviations(t *testing.T) {
	summer := time.Date(2024, 7, 1, 0, 0, 0, 0, time.UTC)
	for name := range entries() {
		location := Named(name)
		abbreviation, want := summer.In(location).Zone()
		found, err := Find(abbreviation, location)
		if err != nil {
			t.Fatalf("%s in %s: %v", abbreviation, name, err)
		}
		if _, got := summer.In(found).Zone(); got != want {
			t.Errorf("%s in %s is %d seconds east, want %d", abbreviation, name, got, want)
		}
	}
}

func TestNamesThatAreNoZones(t *testing.T) {
	for _, name := range []string{"", "Local", "America", "../UTC", "UTC+168", "A1B,M13.1.0,M1.1.0", "A1,M3.1.0,M4.1.0", "<A1"} {
		if location := Named(name); location != nil {
			t.Errorf("%q is taken for a zone", name)
		}
	}
}

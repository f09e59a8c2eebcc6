package settings

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func withAnn(t *testing.T) *catalog.Catalog {
	edited, err := catalog.New(catalog.Objects{}).Apply([]catalog.Edit{catalog.CreateRole{Name: "ann", Options: catalog.RoleOptions{Superuser: new(true)}}})
	if err != nil {
		t.Fatal(err)
	}
	return edited.Catalog
}

func connect(t *testing.T, startup ...Setting) *Settings {
	t.Helper()
	s, err := New(withAnn(t), "ann", "shop", startup)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// shown returns a variable's value, or the state of the error that came before.
func shown(s *Settings, err error, name string) string {
	var setting Setting
	if err == nil {
		setting, err = s.Show(name)
	}
	if err != nil {
		return string(sqlerr.From(err).State)
	}
	return setting.Value
}

func TestSet(t *testing.T) {
	for _, c := range []struct{ name, values, want string }{
		{"APPLICATION_NAME", "My App", "My App"},
		{"application_name", "a|b", "22023"},
		{"application_name", "\xff", "22021"},
		{"client_encoding", "'utf-8'", "UTF8"},
		{"client_encoding", "sql_ascii", "SQL_ASCII"},
		{"client_encoding", "LATIN1", "0A000"},
		{"datestyle", "iso|mdy", "ISO, MDY"},
		{"datestyle", "ISO, DMY", "0A000"},
		{"datestyle", "soon", "22023"},
		{"extra_float_digits", "3", "3"},
		{"extra_float_digits", "0", "0A000"},
		{"extra_float_digits", "4", "22023"},
		{"statement_timeout", "0ms", "0"},
		{"statement_timeout", "10s", "10s"},
		{"statement_timeout", "1.5s", "1500ms"},
		{"statement_timeout", "120000", "2min"},
		{"statement_timeout", "1.00001min", "1min"},
		{"statement_timeout", "100us", "0"},
		{"statement_timeout", "-1", "22023"},
		{"statement_timeout", "1e10", "22023"},
		{"statement_timeout", "5 x", "22023"},
		{"temp_file_limit", "1.5GB", "1536MB"},
		{"temp_file_limit", "100B", "0"},
		{"temp_file_limit", "2048", "2MB"},
		{"temp_file_limit", "-1", "-1"},
		{"temp_file_limit", "-2", "22023"},
		{"temp_file_limit", "2 gb", "22023"},
		{"temp_file_limit", "3TB", "22023"},
		{"lock_timeout", "10000", "10s"},
		{"enable_optimizer", "false", "off"},
		{"statement_timeout", "long", "22023"},
		{"standard_conforming_strings", "TRUE", "on"},
		{"standard_conforming_strings", "off", "0A000"},
		{"jit", "perhaps", "22023"},
		{"transaction_isolation", "serializable", "0A000"},
		{"search_path", "$user|a, B|public", `"$user", "a, B", public`},
		{"timezone", "america/port_of_spain", "America/Port_of_Spain"},
		{"timezone", "utc", "UTC"},
		{"timezone", "-7", "<-07>+07"},
		{"timezone", "Mars/Olympus", "22023"},
		{"timezone", "Local", "22023"},
		{"timezone", "../../etc/hosts", "22023"},
		{"timezone", "NaN", "22023"},
		{"timezone", "", "22023"},
		{"client_min_messages", "WARNING", "warning"},
		{"client_min_messages", "loud", "22023"},
		{"default_tablespace", "", ""},
		{"default_tablespace", "fast", "0A000"},
		{"restrict_nonsystem_relation_kind", "view|foreign-table", "view, foreign-table"},
		{"restrict_nonsystem_relation_kind", "table", "22023"},
		{"idle_in_transaction_session_timeout", "1000", "1s"},
		{"App.Tenant", "7", "7"},
		{"app.", "7", "42602"},
		{"app.big", strings.Repeat("x", maxCustomBytes), "54000"},
		{"server_version", "16", "55P02"},
		{"no_such_thing", "1", "42704"},
	} {
		s, err := connect(t).Among(withAnn(t), func(s *Settings) (*Settings, error) { return s.Set(c.name, strings.Split(c.values, "|")) })
		if got := shown(s, err, c.name); got != c.want {
			t.Errorf("SET %s = %s: got %s, want %s", c.name, c.values, got, c.want)
		}
	}
}

func TestTimeZoneOffsets(t *testing.T) {
	winter := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)
	for zone, wantMinutes := range map[string]int{
		"Asia/Seoul": 540, "us/eastern": -300, "Etc/GMT+5": -300, "EST5EDT": -300,
		"5.5": 330, "-7": -420, "GMT-09:00": 540, "UTC+3": -180, "+05:30": -330,
	} {
		s := connect(t, Setting{"TimeZone", zone})
		// What SHOW prints must mean the same zone, since RESET reads it.
		again := connect(t, Setting{"TimeZone", shown(s, nil, "timezone")})
		for _, s := range []*Settings{s, again} {
			if _, seconds := winter.In(s.Location()).Zone(); seconds != wantMinutes*60 {
				t.Errorf("%s as %s: got %d minutes, want %d", zone, s.Location(), seconds/60, wantMinutes)
			}
		}
	}
}

func TestStartup(t *testing.T) {
	s := connect(t, Setting{"user", "ann"}, Setting{"timezone", "Asia/Seoul"},
		Setting{"options", ` -c search_path=A,\ "B""c",$user  --application-name=x\\y -cTimeZone=UTC`})
	if got, want := s.SearchPath(), []string{"a", `B"c`, "ann"}; !slices.Equal(got, want) {
		t.Errorf("search path: got %q, want %q", got, want)
	}
	for _, want := range []Setting{{"application_name", `x\y`}, {"TimeZone", "Asia/Seoul"}, {"session_authorization", "ann"}, {"DateStyle", "ISO, MDY"}} {
		if !slices.Contains(s.Reported(), want) {
			t.Errorf("%v is not among %v", want, s.Reported())
		}
	}
	for setting, want := range map[Setting]sqlerr.State{
		{"options", "-c"}: sqlerr.SyntaxError, {"options", "-x a=b"}: sqlerr.SyntaxError, {"options", "-c a=b"}: sqlerr.UndefinedObject,
		{"search_path", `a,`}: sqlerr.InvalidParameterValue, {"search_path", `"a`}: sqlerr.InvalidParameterValue,
		{"replication", "database"}: sqlerr.FeatureNotSupported,
	} {
		if _, err := New(withAnn(t), "ann", "shop", []Setting{setting}); !sqlerr.Is(err, want) {
			t.Errorf("%v: got %v, want %s", setting, err, want)
		}
	}
}

func TestResetReturnsToStartupAndNothingIsShared(t *testing.T) {
	first := connect(t, Setting{"TimeZone", "Asia/Seoul"})
	changed, err := first.Set("timezone", []string{"UTC"})
	if err != nil {
		t.Fatal(err)
	}
	one, errOne := changed.Set("timezone", nil)
	all, errAll := changed.ResetAll()
	if errOne != nil || errAll != nil {
		t.Fatal(errOne, errAll)
	}
	for s, want := range map[*Settings]string{first: "Asia/Seoul", changed: "UTC", one: "Asia/Seoul", all: "Asia/Seoul"} {
		if got := shown(s, nil, "timezone"); got != want || s.Location().String() != want {
			t.Errorf("got %s in %s, want %s", got, s.Location(), want)
		}
	}
}

func TestEveryVariableAcceptsItsDefault(t *testing.T) {
	first := connect(t)
	for _, v := range variables {
		if v.set == nil {
			continue
		}
		s, err := first.Among(withAnn(t), func(s *Settings) (*Settings, error) { return s.Set(v.name, nil) })
		if v.name == "session_authorization" {
			v.initial = "ann"
		}
		if got := shown(s, err, v.name); got != v.initial {
			t.Errorf("RESET %s: got %s, want %s", v.name, got, v.initial)
		} else if !slices.Equal(s.SearchPath(), first.SearchPath()) || s.Location() != first.Location() {
			t.Errorf("RESET %s changed the search path or the zone", v.name)
		}
	}
}

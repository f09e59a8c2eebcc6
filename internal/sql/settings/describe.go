package settings

import (
	"strconv"
	"strings"
)

// Described is one row of SHOW ALL and of pg_settings.
type Described struct {
	Setting
	Description string
	// Unit is "ms", "kB" or empty. Type, Context and Source are pg_settings' vartype, context and source.
	Unit, Type, Context, Source string
	// Raw is the value in units, Boot the default, and Reset what RESET gives.
	Raw, Boot, Reset string
}

// All returns every variable, by name.
func (s *Settings) All() []Described {
	all := make([]Described, len(variables))
	for i := range variables {
		v := &variables[i]
		d := Described{
			Setting: Setting{v.name, s.values[i]}, Description: v.description, Unit: v.unit(), Type: v.kind(), Context: "user", Source: "default",
			Raw: v.inUnits(s.values[i]), Boot: v.inUnits(v.initial), Reset: v.inUnits(s.initial[i]),
		}
		if v.guarded {
			d.Context = "superuser"
		}
		switch {
		case v.set == nil:
			d.Context = "internal"
		case d.Raw != d.Reset:
			d.Source = "session"
		case d.Raw != d.Boot:
			d.Source = "client"
		}
		all[i] = d
	}
	return all
}

func (v *variable) unit() string {
	switch {
	case strings.HasSuffix(v.name, "_timeout"), v.name == slowStatement:
		return "ms"
	case v.name == "temp_file_limit":
		return "kB"
	default:
		return ""
	}
}

func (v *variable) kind() string {
	if _, err := strconv.Atoi(v.inUnits(v.initial)); err == nil {
		return "integer"
	}
	if v.initial == "on" || v.initial == "off" {
		return "bool"
	}
	return "string"
}

// inUnits takes a value that the variable has accepted.
func (v *variable) inUnits(shown string) string {
	switch a := (assignment{variable: v, value: shown}); v.unit() {
	case "ms":
		duration, _ := a.duration()
		return strconv.FormatInt(duration.Milliseconds(), 10)
	case "kB":
		size, _ := a.kilobytes()
		return strconv.FormatInt(size, 10)
	default:
		return shown
	}
}

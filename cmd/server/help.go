package main

import (
	"fmt"
	"strings"
)

const (
	helpColumns = 80
	// flagColumns is where the descriptions begin.
	flagColumns = 25

	helpHead = `Troupe is a real-time analytical database that speaks PostgreSQL's protocol.

Usage: troupe [flags]

  troupe --demo                   see it at work
  troupe --data /var/lib/troupe   serve your own data
`
	helpFoot = `
  --version              Print the version and exit.
  -h, --help             Print this and exit.

Every other flag has a variable, as --log-level has TROUPE_LOG_LEVEL and --demo
has TROUPE_DEMO=true. A flag beats its variable.

The superuser and the first database are both "troupe". TROUPE_PASSWORD, or
--password-file, gives the superuser a password if it has none yet. Until it
has one, only loopback addresses are served.

TROUPE_CLUSTER_SECRET is the same on all nodes of a cluster, and has at least
16 characters. Whoever knows it has all the data.
`
)

func help() string {
	var text strings.Builder
	text.WriteString(helpHead)
	for _, s := range new(options).table() {
		fmt.Fprintf(&text, "\n%s:\n", s.title)
		for _, o := range s.options {
			words := strings.Fields(o.help)
			if o.fallback != "" {
				words = append(words, "Default: "+o.fallback+".")
			}
			line := fmt.Sprintf("%-*s", flagColumns-1, "  --"+o.name+" "+o.operand)
			for _, word := range words {
				if len(line)+1+len(word) >= helpColumns {
					fmt.Fprintln(&text, line)
					line = strings.Repeat(" ", flagColumns-1)
				}
				line += " " + word
			}
			fmt.Fprintln(&text, line)
		}
	}
	return text.String() + helpFoot
}

package simtests

import (
	"fmt"
	"slices"
	"strings"
)

// diagram draws a trace as a Mermaid sequence diagram. It has the messages between actors and clients, with
// faults and results as notes. It leaves out jobs, timers and the hop through the tablets' parent.
func diagram(lines []string) string {
	var body strings.Builder
	var parties []string
	party := func(name string) string {
		if !slices.Contains(parties, name) {
			parties = append(parties, name)
		}
		return fmt.Sprint("p", slices.Index(parties, name))
	}
	note := func(over, text string) { fmt.Fprintf(&body, "  Note over %s: %s\n", party(over), escape(text)) }
	// The parent passes each message on at once, so the next that it sends of a type came from the oldest sender of that type.
	senders := map[string][]string{}
	for _, line := range lines[1:] {
		words := strings.Fields(line)
		panics := words[0] == "panic"
		if panics {
			words = words[2:]
		}
		switch {
		case strings.HasPrefix(line, observationPrefix) && (strings.HasPrefix(words[1], "client") || words[1] == "operator"):
			note(words[1], fmt.Sprintf("%.80s", strings.Join(words[2:], " ")))
		case strings.HasPrefix(line, observationPrefix):
			note("node", fmt.Sprintf("%.80s", strings.Join(words[1:], " ")))
		case len(words) > 1 && (machineVerbs[words[1]] != nil || memberVerbs[words[1]] != nil) && !panics:
			note(words[0], strings.Join(words[1:], " "))
		case (verbs[words[0]] != nil || machineVerbs[words[0]] != nil || clusterVerbs[words[0]] != nil) && words[0] != "wait":
			note("node", line)
			if words[0] == "start" {
				clear(senders)
			}
		case len(words) == 4 && words[1] == "->":
			from, _, _ := strings.Cut(words[0], "/")
			to, message := words[2], words[3]
			if isDirectory(from) && len(senders[message]) > 0 {
				from, senders[message] = senders[message][0], senders[message][1:]
			}
			if isDirectory(to) && !panics {
				senders[message] = append(senders[message], from)
			} else if from != to && isPublic(message) {
				fmt.Fprintf(&body, "  %s->>%s: %s\n", party(from), party(to), escape(message))
			}
			if panics {
				note(to, "panic at "+message)
			}
		}
	}
	head := "sequenceDiagram\n"
	for i, name := range parties {
		head += fmt.Sprintf("  participant p%d as %s\n", i, escape(name))
	}
	return head + body.String()
}

func isDirectory(name string) bool {
	return strings.HasPrefix(name[strings.IndexByte(name, '.')+1:], "tablets")
}

// isPublic reports whether a type is one of Troupe's exported messages.
func isPublic(message string) bool {
	_, name, _ := strings.Cut(message, ".")
	return !strings.HasPrefix(message, "*") && name != "" && name[0] >= 'A' && name[0] <= 'Z'
}

// escape keeps text from being read as Mermaid's or HTML's syntax.
var escape = strings.NewReplacer("#", "#35;", ";", "#59;", "<", "#60;", ">", "#62;", "&", "#38;", "%", "#37;").Replace

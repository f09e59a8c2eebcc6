// Package sql runs every script in testdata over the wire, each on a fresh
// node, under several configurations that must all give the same answers.
//
//	go test ./tests/sql -run 'TestScripts/models/default'
//
// A script is records with blank lines between them; lines that start with #
// are comments there. A record is a directive, one statement and, for some,
// a line of "----" followed by a body:
//
//	statement ok                 succeeds
//	statement tag TAG            succeeds with this command tag
//	statement notice             succeeds with the body's notices, "STATE message" on each line
//	statement error STATE [TEXT] fails, with TEXT in its message, detail, hint or context
//	query TYPES [rowsort]        returns the body's rows; TYPES has a letter for each column
//	copy in [quoted] [error STATE [TEXT]]  COPY FROM STDIN reads the body
//	copy out [quoted]            COPY TO STDOUT writes the body
//	restart                      stops the node, starts it again and reconnects
//	restart segment-rows N       the same, and from then on a segment has at most N rows
//	connection NAME              goes on with another connection, which it opens if it is new; the first is "a"
//	disconnect                   drops the connection without a word
//	halt                         ends the script
//
// A row is its values as the server prints them with one space between, NULL as
// NULL and an empty string as (empty). With rowsort, order is ignored. With
// quoted, each line is a Go string literal, and no newline is added.
//
// A line "waits" before a directive says that the statement must wait for another transaction. The script
// goes on meanwhile, and the statement's outcome is checked when its connection is next named.
//
// A line "onlyif NAME" or "skipif NAME" before a directive picks configurations:
// default, segments (no small writes), tiny (tiny tails and segments, and early spills) or extended (protocol).
// A segment of tiny has 3 rows and is a synced file, so a script raises that, in tiny only, before it writes thousands.
// A run on three nodes is both default and cluster.
package sql

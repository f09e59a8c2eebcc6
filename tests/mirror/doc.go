// Package mirror has the real server subscribe to real PostgreSQL 15 and 18. Its tests need the tag clients.
//
//	go test -tags clients -parallel 12 ./tests/mirror -run 'Scripts/18/toast'
//
// Each script in testdata gets a server and a database at the source of its own. It is records with blank lines between them, and
// lines that start with # are comments. A record is a directive, its statements and, for some, a line of "----" and what is expected.
// Each line that is not indented starts a statement.
//
//	runs NAME...             comes first, and runs the script once under each name
//	only 15|18               comes first, and runs it on one version
//	own source [SETTING...]  comes next, and gives the script a source that it may stop or hold up
//	own troupe FLAG...       comes next too, and gives the server flags
//	source, troupe           run statements there; the last must give the expected rows, if there is a line of "----"
//	subscribe                makes the subscription s to the publication p; its statement, if any, is further options
//	same                     waits until s has applied all that the source has committed; each table of p must then equal the source's
//	copy                     the same must hold for a new subscription, in a database of its own
//	paused                   waits until s is paused; each expected line is a part of the reason
//	kill                     kills the server and starts it again
//	do stop|crash|start      does that to the source; a start may have further settings
//	gate BYTES|open          lets each connection by $gated have only so much from the source
//	stalled                  waits until the gate holds a connection up
//	join                     waits for the statement that was run "later"
//	hidden TEXT              no system view, metric or log has the text
//	resident MIB             the server has never taken so much memory
//
// Words after a directive:
//
//	15, 18, NAME only for that version or run
//	error STATE  the last statement fails; each expected line is a part of its message, detail or hint
//	lost         it loses its connection
//	notice       each expected line is a part of its notices
//	eventually   is tried until it holds
//	advised      the last error or pause has spelt out each statement
//	apart        on a second connection
//	later        on a second connection, while the script goes on
//	in-place     for same: no table has lost its tablets since the last one, as it would by a new copy
//
// $source and $gated are connection strings, $database the source's database, and $slot a name that no other script's slot has.
// $port is the source's port, and $closed one where nothing listens.
package mirror

// Package pins holds every release to the data folders of those before it.
//
// A pin is a folder in testdata/pins. It has a data folder as a crash left it, a backup of that, and the answers
// that the release which wrote them gave. It also has the objects that a storage policy has moved, and the folder and the
// store of a cluster's member, made by testdata/member.sql. A released pin never changes. This adds one, and refuses a name that is taken:
//
//	go test ./tests/pins -run TestTheScriptsMakeAPin -add NAME
//
// It runs testdata/build.sql, and records what every table and the queries of contents.sql give just before the crash.
// It then records what uses.sql gives on a copy. A statement ends with a line that ends in a semicolon. These may stand for one:
//
//	\exec QUERY                     runs each row as a statement
//	\stream TABLE NAME=VALUE | QUERY   sends the rows as the lines of a Stream Load with those headers
//	\produce | QUERY                sends the rows to the topic "events" of a broker in the test, whose address is $broker
//	\subscribe TABLE                makes it the mirror of a disabled subscription, with no source
//	\until QUERY                    waits until it gives t
//	\open SQL                       runs on a connection of its own, which stays open
//	\aside SQL                      likewise, but is not waited for
//	\restart                        stops the node in order, which applies its log, and starts it again
//	\reclaim SQL                    waits until a tablet that it drops is forgotten, and stops all timers
//	\only COLUMN ... | QUERY        keeps only those columns
//	\login USER PASSWORD | QUERY    runs as that user
package pins

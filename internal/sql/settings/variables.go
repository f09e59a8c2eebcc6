package settings

import "strconv"

// MaxNameBytes is what Doris allows a column. PostgreSQL would cut a name at 63 bytes; Troupe never cuts one.
const MaxNameBytes = 256

// variable describes one entry of the registry.
type variable struct {
	name    string
	initial string
	// set checks a value and returns it as SHOW prints it. A variable without one is read-only.
	set   func(assignment) (string, error)
	shape shape
	// reported variables are sent to the client whenever they change.
	reported bool
	// identifies marks those that say who the user is.
	identifies bool
	// guarded variables protect the server, so only a superuser may change them.
	guarded     bool
	description string
}

// shape says what SET makes of several values.
type shape uint8

const (
	single shape = iota
	wordList
	nameList // each value is one name, whatever it holds
)

// variables is in the order of SHOW ALL. Many exist because clients set or
// read them, and accept only the value that describes what Troupe does anyway.
var variables = []variable{
	{name: "application_name", set: anyText, reported: true, description: "The client's name for itself."},
	{name: "array_nulls", initial: "on", set: onlyInitialBool, description: "Whether NULL in an array's text is a NULL."},
	{name: "backslash_quote", initial: "safe_encoding", set: onlyThese("safe_encoding", "on"), description: "Whether a backslash may escape a quote in E'...'."},
	{name: "bytea_output", initial: "hex", set: onlyInitial, description: "How binary strings are printed."},
	{name: "check_function_bodies", initial: "on", set: assignment.onOrOff, description: "Whether CREATE FUNCTION, which Troupe refuses, would check the body."},
	{name: "client_encoding", initial: "UTF8", set: setEncoding, reported: true, description: "The encoding of text on the connection."},
	{name: "client_min_messages", initial: "notice", set: setMessageLevel, description: "The least severe messages that are sent."},
	{name: "DateStyle", initial: "ISO, MDY", set: setDateStyle, shape: wordList, reported: true, description: "How dates are printed and read."},
	{name: "default_table_access_method", initial: "heap", set: onlyInitial, description: "The access method under which new tables are listed."},
	{name: "default_tablespace", set: onlyThese("", "pg_default"), description: "The tablespace of new tables. There is only the default one."},
	{name: "default_transaction_deferrable", initial: "off", set: setDefault(assignment.onOrOff), description: "Whether new transactions are deferrable."},
	{name: "default_transaction_isolation", initial: "read committed", set: setDefault(setIsolation), description: "The isolation level of new transactions."},
	{name: "default_transaction_read_only", initial: "off", set: setDefault(assignment.onOrOff), reported: true, description: "Whether new transactions are read-only."},
	{name: "default_with_oids", initial: "off", set: onlyInitialBool, description: "Whether the rows of new tables have OIDs."},
	{name: "enable_agg_state", initial: "on", set: onlyInitialBool, description: "Whether columns may be of type AGG_STATE."},
	{name: "enable_inverted_index_query", initial: "on", set: setFlag(func(s *Settings) *bool { return &s.usesIndexes }), description: "Whether scans look their conditions up in indexes."},
	{name: "enable_materialized_view_rewrite", initial: "on", set: setFlag(func(s *Settings) *bool { return &s.rewritesToViews }), description: "Whether queries read rollups and materialized views in place of their tables."},
	{name: "enable_optimizer", initial: "on", set: setFlag(func(s *Settings) *bool { return &s.optimizes }), description: "Whether queries are rewritten, and their joins reordered, to run faster."},
	{name: "enable_partition_pruning", initial: "on", set: setFlag(func(s *Settings) *bool { return &s.prunes }), description: "Whether scans skip the partitions and buckets that cannot have a row for them."},
	{name: "enable_short_circuit_query", initial: "on", set: setFlag(func(s *Settings) *bool { return &s.looksUp }), description: "Whether a query that names its rows by their keys looks them up, with no scan."},
	{name: "enable_unique_key_partial_update", initial: "off", set: setFlag(func(s *Settings) *bool { return &s.partialUpdate }), description: "Whether INSERT and COPY keep the columns that they leave out."},
	{name: "escape_string_warning", initial: "on", set: assignment.onOrOff, description: "Whether to warn of escapes in '...', which has none while standard_conforming_strings is on."},
	{name: "extra_float_digits", initial: "1", set: setFloatDigits, description: "Above 0, floats are printed in the shortest form that reads back exactly."},
	{name: "idle_in_transaction_session_timeout", initial: "0", set: setIdleInTransactionTimeout, description: "How long a transaction may idle; 0 is no limit."},
	{name: "idle_session_timeout", initial: "0", set: setIdleTimeout, description: "How long a connection may idle; 0 is no limit."},
	{name: "in_hot_standby", initial: "off", reported: true, description: "Whether the server is a read-only standby."},
	{name: "integer_datetimes", initial: "on", reported: true, description: "Whether binary timestamps are integers."},
	{name: "IntervalStyle", initial: "postgres", set: onlyInitial, reported: true, description: "How intervals are printed."},
	{name: "is_superuser", initial: "on", reported: true, description: "Whether the user has every privilege."},
	{name: "jit", initial: "off", set: onlyInitialBool, description: "Whether queries are compiled to machine code."},
	{name: "lc_collate", initial: "C", description: "The order of text: by bytes."},
	{name: "lc_messages", initial: "C", set: onlyThese("C", "POSIX", "C.UTF-8", "en_US.UTF-8"), description: "The language of messages: English."},
	{name: "lc_monetary", initial: "C", set: onlyThese("C", "POSIX", "C.UTF-8"), description: "The locale of amounts of money."},
	{name: "lc_numeric", initial: "C", set: onlyThese("C", "POSIX", "C.UTF-8"), description: "The locale of numbers."},
	{name: "lc_time", initial: "C", set: onlyThese("C", "POSIX", "C.UTF-8"), description: "The locale of dates and times."},
	{name: "lock_timeout", initial: "0", set: setLockTimeout, description: "How long a statement may wait for another; 0 is no limit."},
	{name: slowStatement, initial: never, set: setSlowStatement, guarded: true, description: "Statements that take so long are logged; -1 logs none."},
	{name: "max_identifier_length", initial: strconv.Itoa(MaxNameBytes), description: "The most bytes in a name."},
	{name: "max_index_keys", initial: "32", description: "The most columns of a key that clients should expect."},
	{name: "max_staleness", initial: "0", set: setMaxStaleness, description: "In a cluster, how long ago the commits may be that a query misses."},
	{name: "partial_update_new_key_behavior", initial: "APPEND", set: onlyInitial, description: "What a partial update does with a key that the table lacks."},
	{name: "password_encryption", initial: "scram-sha-256", set: onlyInitial, description: "How passwords are stored."},
	{name: "plan_cache_mode", initial: "auto", set: onlyThese("auto", "force_custom_plan"), description: "Whether a prepared lookup keeps its plan. Other statements are planned anew for each run."},
	{name: "quote_all_identifiers", initial: "off", set: onlyInitialBool, description: "Whether generated SQL quotes every name."},
	{name: "restrict_nonsystem_relation_kind", set: setRestrictedKinds, shape: wordList, description: "The kinds of relation that statements may not read: view, foreign-table."},
	{name: "role", initial: noRole, set: changeIdentity, identifies: true, description: "The role whose privileges count, if not the session's user."},
	{name: "row_security", initial: "on", set: assignment.onOrOff, description: "Whether row security policies, of which there are none, apply or are an error."},
	{name: "search_path", initial: `"$user", public`, set: setSearchPath, shape: nameList, description: "The schemas in which unqualified names are looked up."},
	{name: "server_encoding", initial: "UTF8", reported: true, description: "The encoding of stored text."},
	{name: "server_version", initial: "18.0 (Troupe)", reported: true, description: "The version of PostgreSQL that clients should assume."},
	{name: "server_version_num", initial: "180000", description: "server_version as a number."},
	{name: "session_authorization", set: changeIdentity, identifies: true, reported: true, description: "The session's user."},
	{name: "show_hidden_columns", initial: "off", set: setFlag(func(s *Settings) *bool { return &s.showHidden }), description: "Whether queries list hidden columns and rows with the delete sign."},
	{name: "skip_files", set: setSkippedFiles, shape: wordList, guarded: true, description: "Files that are damaged for good, whose rows scans leave out."},
	{name: "standard_conforming_strings", initial: "on", set: onlyInitialBool, reported: true, description: "Whether a backslash in '...' is an ordinary character."},
	{name: "statement_timeout", initial: "0", set: setStatementTimeout, description: "How long a statement may run; 0 is no limit."},
	{name: "synchronize_seqscans", initial: "off", set: onlyInitialBool, description: "Whether a scan may start where another one is."},
	{name: "synchronous_commit", initial: "on", set: onlyInitialBool, description: "Whether a commit is on disk before it is acknowledged."},
	{name: "temp_file_limit", initial: showKilobytes(defaultTempFileBytes >> 10), set: setTempFileLimit, guarded: true, description: "How much a query may have in temporary files at once; -1 is no limit."},
	{name: "TimeZone", initial: "UTC", set: setTimeZone, reported: true, description: "The zone of the current date and time."},
	{name: "timezone_abbreviations", initial: "Default", set: onlyInitial, description: "The set of time zone abbreviations."},
	{name: "transaction_deferrable", initial: "off", set: assignment.onOrOff, description: "Whether the current transaction would wait for a safe snapshot, were it serializable."},
	{name: "transaction_isolation", initial: "read committed", set: setIsolation, description: "The isolation level of the current transaction."},
	{name: "transaction_read_only", initial: "off", set: assignment.onOrOff, description: "Whether the current transaction is read-only."},
	{name: "transaction_timeout", initial: "0", set: setTransactionTimeout, description: "How long a transaction may last; 0 is no limit."},
	{name: "transform_null_equals", initial: "off", set: onlyInitialBool, description: "Whether = NULL means IS NULL."},
	{name: "xmloption", initial: "content", set: oneOf("content", "document"), description: "How values of the type xml, which Troupe refuses, would be read."},
}

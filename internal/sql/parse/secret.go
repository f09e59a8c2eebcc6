package parse

import (
	"regexp"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// urlPassword matches what follows the scheme of a URL that has one.
var urlPassword = regexp.MustCompile(`^://[^\s'/:@]{0,128}:[^\s'@]{1,256}@`)

// connectionString matches the start of one, in quotes of any kind, or a comment that one may stand behind.
var connectionString = regexp.MustCompile(`^(?:[eE]?'|"|\$\w{0,64}\$)\s{0,64}(?:\w{1,64}\s{0,64}=|postgres)|^/\*|^--`)

// BeforePassword returns the start of a text, and whether the rest must be kept from errors, logs and other users.
// It goes by words alone, since a mistyped statement holds its password too.
func BeforePassword(sql string) (harmless string, isCut bool) {
	var previous string
	var isJob, isS3, isSubscription bool
	for l, words := (lexer{source: sql}), 0; l.offset < len(sql); {
		if isSubscription && strings.IndexByte("'$", sql[l.offset]) >= 0 {
			return harmless, true
		}
		if !isWordStart(sql[l.offset]) {
			l.offset++
			continue
		}
		start := l.offset
		l.skipWhile(func(c byte) bool { return isWordStart(c) || isDigit(c) })
		word := sql[start:l.offset]
		harmless = sql[:l.offset]
		l.skipWhile(isSpace)
		switch {
		case isAnyOf(previous, "create", "alter") && isAnyOf(word, "user", "role", "group"),
			isAnyOf(previous, "identified") && isAnyOf(word, "by"),
			words == 1 && isAnyOf(previous, "set") && isAnyOf(word, "password"),
			(isJob || isAnyOf(previous, "property")) && isAnyOf(word, "sasl", "ssl", "password"),
			isAnyOf(word, "password") && l.atSecret(),
			isSubscription && isAnyOf(word, "connection", "password", "sslpassword"),
			isAnyOf(word, "connection") && connectionString.MatchString(sql[l.offset:]),
			isS3 && strings.IndexByte("?&", sql[start-1]) >= 0 && !isAnyOf(word, "endpoint", "region"),
			isAnyOf(previous, "s3") && isAnyOf(word, "access_key", "secret_key", "session_token"),
			isAnyOf(word, "aws_access_key", "aws_secret_key", "aws_token"),
			l.hasPrefix("://") && urlPassword.MatchString(sql[l.offset:]):
			return harmless, true
		}
		isJob = isJob || isAnyOf(previous, "routine") && isAnyOf(word, "load")
		isS3 = isS3 || isAnyOf(word, "s3") && l.hasPrefix("://")
		isSubscription = isSubscription || isAnyOf(previous, "create", "alter") && isAnyOf(word, "subscription")
		previous, words = word, words+1
	}
	return sql, false
}

// atSecret reports whether a string of any form comes next, or something that one may stand behind.
func (l *lexer) atSecret() bool {
	next := l.byteAt(l.offset)
	return strings.IndexByte("'$(", next) >= 0 || isWordStart(next) && l.byteAt(l.offset+1) == '\'' || l.hasPrefix("/*") || l.hasPrefix("--")
}

func isAnyOf(word string, keywords ...string) bool {
	for _, keyword := range keywords {
		if len(word) == len(keyword) && strings.EqualFold(word, keyword) {
			return true
		}
	}
	return false
}

// discreet takes from an error what would show the text: the quotation, and the position by which clients print the line.
func discreet(err sqlerr.Error) *sqlerr.Error {
	err.Position = 0
	if problem, _, quotes := strings.Cut(err.Message, " at or near "); quotes {
		err.Message, err.Detail = problem, "The place is not shown, since the text may hold a password."
	}
	return &err
}

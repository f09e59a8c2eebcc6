package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPasswordFileBytes is well above the longest password, and stops at a file that was named by mistake.
const maxPasswordFileBytes = 4096

// readPassword returns a file's one line. It refuses what would set a password that nobody can type.
func readPassword(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPasswordFileBytes+1))
	if err != nil {
		return "", err
	}
	password := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	switch {
	case len(content) > maxPasswordFileBytes:
		return "", errors.New("it is too long")
	case password == "":
		return "", errors.New("it is empty")
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return "", errors.New("want one line of text, in UTF-8")
	case password != strings.TrimSpace(password):
		return "", errors.New("its line begins or ends with a space")
	}
	return password, nil
}

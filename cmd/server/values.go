package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe"
)

// The limits lie far beyond any machine, and only catch slips of the finger.
const (
	maxThreads     = 4096
	maxConnections = 1_000_000
	maxMemoryBytes = 1 << 50
)

func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

func parsePath(kind string) func(string) (string, error) {
	return func(text string) (string, error) {
		// "--data --demo" has lost its folder, and must not create one of that name.
		if text == "" || strings.HasPrefix(text, "-") {
			return "", errors.New("want a " + kind)
		}
		return text, nil
	}
}

func parseAddress(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("want HOST:PORT, such as 127.0.0.1:5433")
	}
	return text, nil
}

func parseRole(text string) (troupe.Role, error) {
	if role := troupe.Role(strings.ToLower(text)); role == troupe.Follower || role == troupe.Observer {
		return role, nil
	}
	return "", errors.New("want follower or observer")
}

func parseCount(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("want a whole number from 1 to %d", most)
		}
		return n, nil
	}
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]*)$`)

// sizeUnits follows GNU's tools: KB counts in thousands, and K and KiB in 1,024s.
var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func parseSize(text string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		if size := number * sizeUnits[parts[2]]; err == nil && size >= 1 && size <= maxMemoryBytes {
			return int64(size), nil
		}
	}
	return 0, errors.New("want a size such as 512MiB, 1GB or 2G")
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func parseDuration(text string) (time.Duration, error) {
	if strings.EqualFold(text, "off") {
		return 0, nil
	}
	// Zero is refused, since PostgreSQL's users would mean every statement by it, and others none.
	if duration, err := time.ParseDuration(text); err == nil && duration > 0 {
		return duration, nil
	}
	return 0, errors.New("want off, or a time above zero, such as 250ms or 2s")
}

func parseLevel(text string) (slog.Level, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("want debug, info, warn or error")
	}
	return level, nil
}

func parseIsJSON(text string) (bool, error) {
	if format := strings.ToLower(text); format == "text" || format == "json" {
		return format == "json", nil
	}
	return false, errors.New("want text or json")
}

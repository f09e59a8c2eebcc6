package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe"
)

const usage = `Usage: server [flags]

  --data DIR      where data is stored; created if missing (default troupe-data)
  --pg ADDR       address for PostgreSQL clients (default 127.0.0.1:5433)
  --http ADDR     address for HTTP (default 127.0.0.1:8030)
  --memory SIZE   memory limit, such as 512MiB, 1GB or 2G (default: from the machine or cgroup)
  --threads N     threads for queries and loads (default: from the machine or cgroup)
  --demo          stream sample upserts and print live results

  --tls-cert FILE, --tls-key FILE   a certificate and its key, in PEM, for both ports
  --max-connections N               the most SQL clients and HTTP loads at once (default 1000)
  --reset-password                  let TROUPE_PASSWORD replace a stored password

TROUPE_PASSWORD gives the superuser troupe a password, if it has none yet.
Without one, only loopback addresses are served.
`

// The limits lie far beyond any machine, and only catch slips of the finger.
const (
	maxThreads     = 4096
	maxConnections = 1_000_000
	maxMemoryBytes = 1 << 50
)

type options struct {
	config troupe.Config
	demo   bool
}

func parseOptions(args []string) (options, error) {
	o := options{config: troupe.Config{DataDir: "troupe-data", PGAddr: "127.0.0.1:5433", HTTPAddr: "127.0.0.1:8030"}}
	o.config.Password = os.Getenv("TROUPE_PASSWORD")
	flags := flag.NewFlagSet("server", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("data", "", into(&o.config.DataDir, parsePath("folder")))
	flags.Func("pg", "", into(&o.config.PGAddr, parseAddress))
	flags.Func("http", "", into(&o.config.HTTPAddr, parseAddress))
	flags.Func("memory", "", into(&o.config.MemoryBytes, parseSize))
	flags.Func("threads", "", into(&o.config.Threads, parseCount(maxThreads)))
	flags.Func("max-connections", "", into(&o.config.MaxConnections, parseCount(maxConnections)))
	flags.Func("tls-cert", "", into(&o.config.TLSCertFile, parsePath("file")))
	flags.Func("tls-key", "", into(&o.config.TLSKeyFile, parsePath("file")))
	flags.BoolVar(&o.config.ResetPassword, "reset-password", false, "")
	flags.BoolVar(&o.demo, "demo", false, "")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return o, nil
}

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

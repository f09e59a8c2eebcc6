package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe"
)

const (
	variablePrefix = "TROUPE_"
	// These have no flags, since any user of a machine can read a command line.
	passwordVariable = variablePrefix + "PASSWORD"
	secretVariable   = variablePrefix + "CLUSTER_SECRET"
)

type options struct {
	config        troupe.Config
	passwordFile  string
	logLevel      slog.Level
	logJSON, demo bool
	// help and version are printed in place of serving.
	help, version bool
}

// option is a flag, its variable and its entry in the help.
type option struct {
	// operand names the value. A switch has none.
	name, operand string
	// fallback, if any, is parsed when neither the flag nor the variable is given.
	fallback string
	set      func(text string) error
	help     string
}

type section struct {
	title   string
	options []option
}

// table lists every option, bound to its place in o.
func (o *options) table() []section {
	c := &o.config
	return []section{
		{"Data", []option{
			{"data", "DIR", "troupe-data", into(&c.DataDir, parsePath("folder")), "Where the data is kept. Created if missing."},
			{"store", "URL", "", into(&c.Store, parsePath("URL")), "Keep the data files in S3, at s3://bucket/prefix?endpoint=URL. The keys come from the AWS_ variables."},
			{"store-cache", "SIZE", "", into(&c.StoreCacheBytes, parseSize), "The most that the data folder holds of the files in S3. Default: 10GiB."},
			{"restore", "URL", "", into(&c.RestoreFrom, parsePath("URL")), "Fill an empty data folder from a backup, at file:///mnt/backup or in S3, and then serve."},
			{"demo", "", "", into(&o.demo, parseSwitch), "Stream sample upserts for two minutes, and print a live report."},
		}},
		{"Clients", []option{
			{"pg", "ADDR", "127.0.0.1:5433", into(&c.PGAddr, parseAddress), "Where psql and PostgreSQL's drivers connect."},
			{"http", "ADDR", "127.0.0.1:8030", into(&c.HTTPAddr, parseAddress), "Where the console, the HTTP API and the metrics are served."},
			{"password-file", "FILE", "", into(&o.passwordFile, parsePath("file")), "Read the superuser's first password from a file."},
			{"reset-password", "", "", into(&c.ResetPassword, parseSwitch), "Let the given password replace the stored one."},
			{"tls-cert", "FILE", "", into(&c.TLSCertFile, parsePath("file")), "A certificate in PEM. Turns on TLS for both ports."},
			{"tls-key", "FILE", "", into(&c.TLSKeyFile, parsePath("file")), "The certificate's key, in PEM."},
		}},
		{"Cluster", []option{
			{"cluster", "ADDR", "", into(&c.ClusterAddr, parseAddress), "Be a node of a cluster, whose others call this one there. Needs --store and " + secretVariable + "."},
			{"join", "ADDR", "", into(&c.JoinAddr, parseAddress), "The --cluster address of any member. A first start without it founds a cluster."},
			{"role", "ROLE", "", into(&c.Role, parseRole), "follower, or observer, which does not vote. Default: follower."},
		}},
		{"Limits", []option{
			{"memory", "SIZE", "", into(&c.MemoryBytes, parseSize), "For queries, loads and caches together, such as 512MiB or 2G. Default: 60% of the machine's or the container's."},
			{"threads", "N", "", into(&c.Threads, parseCount(maxThreads)), "For queries and loads. Default: one for each CPU."},
			{"max-connections", "N", "1000", into(&c.MaxConnections, parseCount(maxConnections)), "The most SQL clients and HTTP requests at once."},
		}},
		{"Logs, on standard error", []option{
			{"log-level", "LEVEL", "info", into(&o.logLevel, parseLevel), "debug, info, warn or error."},
			{"log-format", "FORMAT", "text", into(&o.logJSON, parseIsJSON), "text or json."},
			{"slow-query", "DURATION", "off", into(&c.SlowQuery, parseDuration), "Log each statement that takes this long, such as 500ms."},
		}},
	}
}

func (o *options) all() (all []option) {
	for _, s := range o.table() {
		all = append(all, s.options...)
	}
	return all
}

func (o option) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(o.name, "-", "_"))
}

// environment holds the variables that begin with variablePrefix. One that is empty counts as unset.
type environment map[string]string

func newEnvironment(assignments []string) environment {
	e := environment{}
	for _, assignment := range assignments {
		if name, value, _ := strings.Cut(assignment, "="); strings.HasPrefix(name, variablePrefix) && value != "" {
			e[name] = value
		}
	}
	return e
}

// parseOptions takes each option from its flag, else from its variable, else from its fallback.
func parseOptions(args []string, variables environment) (o options, _ error) {
	given, err := o.parseFlags(args)
	if err != nil || o.help || o.version {
		return o, err
	}
	for _, option := range o.all() {
		source, texts := "--"+option.name, given[option.name]
		switch text, isSet := variables[option.variable()]; {
		case texts != nil:
		case isSet:
			source, texts = option.variable(), []string{text}
		case option.fallback != "":
			texts = []string{option.fallback}
		}
		for _, text := range texts {
			if err := option.set(text); err != nil {
				return o, fmt.Errorf("%s is %q: %w", source, text, err)
			}
		}
	}
	o.config.ClusterSecret = variables[secretVariable]
	if o.config.Password = variables[passwordVariable]; o.config.Password != "" && o.passwordFile != "" {
		return o, errors.New(passwordVariable + " and a password file are both given: keep one")
	}
	return o, nil
}

// parseFlags returns the values that each flag was given, in order.
func (o *options) parseFlags(args []string) (map[string][]string, error) {
	given := map[string][]string{}
	flags := flag.NewFlagSet("troupe", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.version, "version", false, "")
	for _, option := range o.all() {
		define := flags.Func
		if option.operand == "" {
			define = flags.BoolFunc
		}
		define(option.name, "", func(text string) error {
			given[option.name] = append(given[option.name], text)
			return nil
		})
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		o.help = true
	case err != nil:
		// The package spells a flag with one dash.
		return nil, errors.New(strings.Replace(err.Error(), ": -", ": --", 1))
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return given, nil
}

// strays lists the variables that mean nothing to the server. They earn a warning and no
// refusal, since the programs around it have the same claim to a name such as TROUPE_URL.
func (e environment) strays() []string {
	known := new(options).all()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(name string) bool {
		return name == passwordVariable || name == secretVariable || e.describesService(name) ||
			slices.ContainsFunc(known, func(o option) bool { return o.variable() == name })
	})
}

// describesService reports whether Kubernetes has set the variable. For a service S, it sets S_SERVICE_HOST among others.
func (e environment) describesService(name string) bool {
	for other := range e {
		service, ok := strings.CutSuffix(other, "_SERVICE_HOST")
		if ok && (strings.HasPrefix(name, service+"_SERVICE_") || strings.HasPrefix(name, service+"_PORT")) {
			return true
		}
	}
	return false
}

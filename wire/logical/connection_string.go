package logical

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// In a string that is malformed, any part may be a piece of the password. So no error here repeats a value.

var (
	// faultyOption finds what pgconn's complaint is about.
	faultyOption = regexp.MustCompile(`\b(port|connect_timeout|ssl(mode|certmode|cert|key|password)|CA|service|target_session_attrs|channel_binding|require_auth|m(in|ax)_protocol_version)\b`)
	// libpqOption matches those that libpq has and pgconn lacks.
	libpqOption = regexp.MustCompile(`^(hostaddr|client_encoding|fallback_application_name|keepalives(_idle|_interval|_count)?|tcp_user_timeout|replication|` +
		`gss(encmode|lib|delegation)|ssl(compression|crl|crldir)|ssl_m(in|ax)_protocol_version|require(ssl|peer)|load_balance_hosts)$`)
	// strayAt matches a URL whose password has an @ or a / that is not escaped, and so ends too soon.
	strayAt = regexp.MustCompile(`^postgres(ql)?://[^@/]*[@/][^?]*@`)
)

func parseConnection(connection string) (*pgconn.Config, error) {
	if strayAt.MatchString(connection) {
		return nil, malformed("it has an @ after its user and password").WithHint("In a URL's password, write @ as %%40 and / as %%2F.")
	}
	config, err := pgconn.ParseConfig(connection)
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		failure.ConnString = ""
		if complaint := failure.Error(); !strings.Contains(complaint, "failed to parse as") {
			if option := faultyOption.FindString(complaint); option != "" {
				return nil, malformed("its " + strings.Replace(option, "CA", "sslrootcert", 1) + " cannot be used")
			}
		}
	}
	if err != nil {
		return nil, malformed("it cannot be parsed")
	}
	// The password becomes a part of the value before it if that is empty, or has no space after it.
	if strings.Contains(strings.ToLower(show(config)+config.RuntimeParams["options"]+config.RuntimeParams["application_name"]), "password=") {
		return nil, malformed("the option before its password is empty, or has no space after it")
	}
	for _, option := range slices.Sorted(maps.Keys(config.RuntimeParams)) {
		before, _, _ := strings.Cut(connection, option)
		switch {
		case option == "application_name" || option == "options" || option == "timezone": // The last may be the process's PGTZ.
		case libpqOption.MatchString(option) || !strings.Contains(before, "password") && !strings.Contains(connection, "://"):
			return nil, sqlerr.Unsupported("the connection option %q", option)
		default:
			return nil, malformed("it has an unknown option, which may be a part of the password")
		}
	}
	return config, nil
}

func malformed(reason string) *sqlerr.Error {
	return sqlerr.New(sqlerr.SyntaxError, "invalid connection string: %s", reason).
		WithHint("Write host=… port=… dbname=… user=… password=…, with a value that has spaces in single quotes, or postgresql://user:password@host:port/dbname.")
}

func show(config *pgconn.Config) string {
	hosts, ports := []string{config.Host}, []string{strconv.Itoa(int(config.Port))}
	for _, other := range config.Fallbacks {
		// A host comes twice if it is tried with and without TLS.
		if port := strconv.Itoa(int(other.Port)); other.Host != hosts[len(hosts)-1] || port != ports[len(ports)-1] {
			hosts, ports = append(hosts, other.Host), append(ports, port)
		}
	}
	return "host=" + quoteOption(strings.Join(hosts, ",")) + " port=" + strings.Join(ports, ",") +
		" dbname=" + quoteOption(databaseOf(config)) + " user=" + quoteOption(config.User)
}

func databaseOf(config *pgconn.Config) string {
	if config.Database == "" {
		return config.User
	}
	return config.Database
}

func quoteOption(value string) string {
	if value != "" && !strings.ContainsAny(value, " \t\r\n'\\") {
		return value
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
}

package troupe

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
)

// howToGivePassword names both ways, since only cmd/server reads the variable.
const howToGivePassword = "set TROUPE_PASSWORD, or Config.Password in a Go program"

// admission returns how clients get in.
func (c Config) admission() (pg.Admission, error) {
	admission := pg.Admission{MaxConnections: c.MaxConnections}
	switch {
	case c.MaxConnections < 0:
		return admission, fmt.Errorf("a limit of %d connections cannot be kept", c.MaxConnections)
	case c.ResetPassword && c.Password == "":
		return admission, errors.New("the password cannot be reset without a new one: " + howToGivePassword)
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return admission, errors.New("TLS needs both a certificate and its key")
	case c.TLSCertFile != "":
		certificate, err := tls.LoadX509KeyPair(c.TLSCertFile, c.TLSKeyFile)
		if err != nil {
			return admission, fmt.Errorf("cannot use the certificate %q with the key %q: %w", c.TLSCertFile, c.TLSKeyFile, err)
		}
		admission.Certificate = &certificate
	}
	return admission, nil
}

// secure sets the superuser's password, and returns nil if the addresses may be served.
func (c Config) secure(node *supervision.Node) error {
	if c.Password != "" {
		holds, err := node.SeedPassword(c.Password, c.ResetPassword)
		if err != nil {
			return fmt.Errorf("cannot set the superuser's password: %w", err)
		}
		if !holds {
			c.Logger.Warn("the superuser keeps its stored password, which is not the one given; --reset-password replaces it")
		}
	}
	return errors.Join(mayServe(c.PGAddr, node.HasPassword()), mayServe(c.HTTPAddr, node.HasPassword()))
}

// mayServe keeps a server without a password to its own machine.
func mayServe(address string, hasPassword bool) error {
	if address == "" || hasPassword {
		return nil
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("address %q is not loopback, and the superuser has no password: %s", address, howToGivePassword)
	}
	return nil
}

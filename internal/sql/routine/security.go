package routine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Security is how a job and its brokers come to trust each other.
type Security struct {
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, or empty for no SASL.
	Mechanism, User, Password string

	TLS                  bool
	CA, Certificate, Key PEM
	// TrustsAny takes any certificate, and IgnoresName one that the CA has given to any host.
	TrustsAny, IgnoresName bool
}

// PEM is some text, or the server's file that has it. Neither need be given.
type PEM struct{ Text, Path string }

// IsGiven reports whether one is.
func (p PEM) IsGiven() bool { return p != PEM{} }

// securitySettings have librdkafka's names.
var securitySettings = strings.Fields(`property.security.protocol
	property.sasl.mechanism property.sasl.mechanisms property.sasl.username property.sasl.password
	property.ssl.ca.location property.ssl.ca.pem property.ssl.certificate.location property.ssl.certificate.pem
	property.ssl.key.location property.ssl.key.pem
	property.ssl.endpoint.identification.algorithm property.enable.ssl.certificate.verification`)

// IsSecret reports whether a property's value is never to be shown. A certificate's text may hold its key too.
func IsSecret(name string) bool {
	return strings.HasSuffix(name, ".password") || strings.HasSuffix(name, ".pem")
}

func (s *Security) read(source []catalog.Property) error {
	setting := func(name, otherwise string) catalog.Property {
		return catalog.Property{Name: ClientPrefix + name, Value: cmp.Or(catalog.Lookup(source, ClientPrefix+name), otherwise)}
	}
	protocol := setting("security.protocol", "PLAINTEXT")
	transport, hasSASL := strings.CutPrefix(strings.ToUpper(protocol.Value), "SASL_")
	if s.TLS = transport == "SSL"; !s.TLS && transport != "PLAINTEXT" {
		return protocol.Invalid("Valid values are PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL.")
	}
	for _, p := range source {
		if !hasSASL && strings.Contains(p.Name, ".sasl.") || !s.TLS && strings.Contains(p.Name, ".ssl.") {
			return sqlerr.New(sqlerr.InvalidParameterValue, `property "%s" does not apply while "%s" is %s`, p.Name, protocol.Name, protocol.Value)
		}
	}
	if hasSASL {
		mechanism := setting("sasl.mechanism", setting("sasl.mechanisms", "").Value)
		s.Mechanism, s.User, s.Password = strings.ToUpper(mechanism.Value), setting("sasl.username", "").Value, setting("sasl.password", "").Value
		if !slices.Contains([]string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, s.Mechanism) {
			return mechanism.Invalid("Valid values are PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.")
		}
		if s.User == "" || s.Password == "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, `SASL needs "property.sasl.username" and "property.sasl.password"`)
		}
	}
	for i, pem := range []*PEM{&s.CA, &s.Certificate, &s.Key} {
		name := "ssl." + []string{"ca", "certificate", "key"}[i]
		text, path := setting(name+".pem", ""), setting(name+".location", "")
		switch *pem = (PEM{text.Value, path.Value}); {
		case pem.Text != "" && pem.Path != "":
			return sqlerr.New(sqlerr.InvalidParameterValue, `give "%s" or "%s", but not both`, path.Name, text.Name)
		case strings.HasPrefix(pem.Path, "FILE:") || strings.Contains(pem.Path, "-----BEGIN"):
			return sqlerr.New(sqlerr.InvalidParameterValue, `property "%s" takes the path of a file on the server`, path.Name).
				WithHint(`Give the text itself as "%s".`, text.Name)
		}
	}
	if s.Certificate.IsGiven() != s.Key.IsGiven() {
		return sqlerr.New(sqlerr.InvalidParameterValue, "a client certificate and its key must be given together")
	}
	var badVerification, badAlgorithm *sqlerr.Error
	s.TrustsAny, badVerification = setting("enable.ssl.certificate.verification", "true").Choice("false", "true")
	s.IgnoresName, badAlgorithm = setting("ssl.endpoint.identification.algorithm", "https").Choice("none", "https")
	if err := cmp.Or(badVerification, badAlgorithm); err != nil {
		return err
	}
	return nil
}

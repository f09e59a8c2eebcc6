package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestKafkaSASLAndTLS(t *testing.T) {
	t.Parallel()
	certFile, keyFile := harness.Certificate(t)
	strangerFile, _ := harness.Certificate(t)
	text := func(path string) string {
		content, err := os.ReadFile(path)
		harness.Check(t, err)
		return string(content)
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	harness.Check(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(pair.Leaf)
	both := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}
	const password = "open sesame"
	b := startBroker(t, 1, kfake.TLS(both), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", password),
		kfake.Superuser("SCRAM-SHA-256", "ann", password), kfake.Superuser("SCRAM-SHA-512", "ann", password))
	b.producer = b.client(kgo.DialTLSConfig(both), kgo.SASL(plain.Auth{User: "ann", Pass: password}.AsMechanism()))
	b.produce(0, "1\ta")
	c := startConsumer(t)

	files := []string{"property.ssl.certificate.location", certFile, "property.ssl.key.location", keyFile}
	texts := []string{"property.ssl.ca.pem", text(certFile), "property.ssl.certificate.pem", text(certFile), "property.ssl.key.pem", text(keyFile)}
	ca := func(path string, more ...string) []string {
		return slices.Concat(files, []string{"property.ssl.ca.location", path}, more)
	}
	const nameCheck = "property.ssl.endpoint.identification.algorithm"
	loaded := 0
	for _, test := range []struct {
		mechanism, password string
		tls                 []string
		obstacle            string
	}{
		{"PLAIN", password, ca(certFile), ""},
		{"SCRAM-SHA-256", password, texts, ""},
		{"scram-sha-512", password, ca(certFile, nameCheck, "none"), ""},
		{"PLAIN", password, ca(strangerFile, "property.enable.ssl.certificate.verification", "false"), ""},
		{"PLAIN", password + "!", ca(certFile), "cannot use the brokers"},
		{"PLAIN", password, ca(strangerFile), "unknown authority"},
		{"PLAIN", password, ca(strangerFile, nameCheck, "none"), "unknown authority"},
		{"PLAIN", password, ca(keyFile), "holds no certificate"},
		{"PLAIN", password, ca(certFile + ".missing"), "no such file"},
		{"PLAIN", password, []string{"property.ssl.ca.location", certFile}, "cannot use the brokers"},
	} {
		warning := c.run("CREATE ROUTINE LOAD j ON t" + b.source(append([]string{"property.kafka_default_offsets", "OFFSET_BEGINNING",
			"property.security.protocol", "SASL_SSL", "property.sasl.mechanism", test.mechanism,
			"property.sasl.username", "ann", "property.sasl.password", test.password}, test.tls...)...))
		if !strings.Contains(warning, test.obstacle) || test.obstacle == "" && warning != "" {
			t.Fatalf("%v: CREATE said %q", test, warning)
		}
		if test.obstacle == "" {
			loaded++
			c.await("SELECT count(*) FROM t", fmt.Sprint(loaded))
		}
		for _, sql := range []string{"SHOW ROUTINE LOAD", "SHOW CREATE ROUTINE LOAD FOR j", "TABLE sys.loads"} {
			if shown := warning + harness.Query(t, c.conn, sql)[0]; strings.Contains(shown, password) || strings.Contains(shown, "PRIVATE KEY") {
				t.Fatalf("%s shows a secret: %s", sql, shown)
			}
		}
		c.run("STOP ROUTINE LOAD FOR j")
	}
}

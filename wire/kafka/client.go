package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/troupe-db/troupe/internal/sql/routine"
)

const (
	// A fetch takes a small share of the memory, as each broker has one and compression may hide ten times as much.
	fetchesPerLimit              = 512
	minFetchBytes, maxFetchBytes = 128 << 10, 4 << 20
	// brokerTimeout is how long a broker may take to accept a connection, or to answer beyond the wait that a request allows it.
	brokerTimeout = 10 * time.Second
	// fetchWait is how long a broker holds a fetch while it has no records. One that arrives ends the wait.
	fetchWait = time.Second
)

// dial returns the job's topic by a client that has not connected yet.
func (r *runner) dial(ctx context.Context, memoryBytes int64) (*topic, error) {
	source, retry := &r.spec.Source, r.service.timing.FirstRetry
	fetchBytes := int32(min(max(memoryBytes/fetchesPerLimit, minFetchBytes), maxFetchBytes))
	options := []kgo.Opt{
		kgo.WithContext(ctx), kgo.SeedBrokers(source.Brokers...), kgo.ClientID(source.ClientID), kgo.DisableClientMetrics(),
		kgo.DialTimeout(brokerTimeout), kgo.RequestTimeoutOverhead(brokerTimeout),
		// The job does the longer waits itself, so that it can show why.
		kgo.RequestRetries(len(source.Brokers) + 1), kgo.RetryBackoffFn(func(tries int) time.Duration { return retry * time.Duration(min(tries, 10)) }),
		kgo.MetadataMinAge(max(5*retry, 10*time.Millisecond)),
		// The markers of transactions carry the position past aborted records.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes),
	}
	switch account := (scram.Auth{User: source.User, Pass: source.Password}); source.Mechanism {
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: source.User, Pass: source.Password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(account.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(account.AsSha512Mechanism()))
	}
	if source.TLS {
		config, err := tlsConfig(&source.Security)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	inflater, err := newInflater(options, memoryBytes)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(options, kgo.WithDecompressor(inflater))...)
	return &topic{client: client, inflater: inflater, name: source.Topic, only: source.Partitions}, err
}

// tlsConfig reads the files anew for each attempt, so that a job takes up renewed ones.
func tlsConfig(s *routine.Security) (*tls.Config, error) {
	ca, noCA := readPEM(s.CA)
	certificate, noCertificate := readPEM(s.Certificate)
	key, noKey := readPEM(s.Key)
	if err := cmp.Or(noCA, noCertificate, noKey); err != nil {
		return nil, err
	}
	config := &tls.Config{InsecureSkipVerify: s.TrustsAny || s.IgnoresName}
	if s.CA.IsGiven() {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("the CA holds no certificate in PEM")
		}
	}
	if s.Key.IsGiven() {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("the client's certificate and key cannot be used: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if s.IgnoresName && !s.TrustsAny {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, intermediate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(intermediate)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	}
	return config, nil
}

func readPEM(pem routine.PEM) ([]byte, error) {
	if pem.Path == "" {
		return []byte(pem.Text), nil
	}
	return os.ReadFile(pem.Path)
}

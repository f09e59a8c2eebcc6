package mesh

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/credentials"
)

const (
	minSecretCharacters = 16
	// Anyone who can reach the port sees the public key and can test guesses against it, so each must be dear.
	// A change of the rounds or of the salt would part the nodes of two releases with a misleading error.
	keyRounds = 600_000
	keySalt   = "troupe cluster key 1"
)

var errOtherSecret = errors.New("it does not have this node's cluster secret")

// Key is the one key pair of a cluster. Every node derives it from the secret, and trusts whoever can sign with it.
type Key struct {
	public      ed25519.PublicKey
	certificate tls.Certificate
}

// NewKey takes about a tenth of a second. Space around the secret does not count, such as the newline of the file that it came from.
func NewKey(secret string) (*Key, error) {
	secret = strings.TrimSpace(secret)
	if utf8.RuneCountInString(secret) < minSecretCharacters {
		return nil, fmt.Errorf("the cluster's secret is too short: give at least %d characters, such as those of \"openssl rand -hex 16\"", minSecretCharacters)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(keySalt), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	// Only the key in it counts, so it never expires and no clock matters.
	blank := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, private.Public(), private)
	if err != nil {
		return nil, err
	}
	return &Key{private.Public().(ed25519.PublicKey), tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}}, nil
}

// credentials serve both ends of a connection. onStranger, unless nil, is called for a peer that has another key.
func (k *Key) credentials(onStranger func()) credentials.TransportCredentials {
	return credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{k.certificate}, SessionTicketsDisabled: true,
		// There is no authority and no name to check. TLS still has the peer prove that it holds its certificate's key.
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if k.public.Equal(state.PeerCertificates[0].PublicKey) {
				return nil
			}
			if onStranger != nil {
				onStranger()
			}
			return errOtherSecret
		},
	})
}

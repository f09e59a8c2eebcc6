// Package password turns passwords into SCRAM-SHA-256 verifiers, and reads those.
// A verifier is written as PostgreSQL writes it, each part but the first in Base64:
//
//	SCRAM-SHA-256$iterations:salt$storedKey:serverKey
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// These are PostgreSQL's, so that the verifiers which its tools make look like all others.
const (
	iterations = 4096
	saltBytes  = 16
)

// maxBytes is far beyond any password, and bounds the work of normalizing one.
const maxBytes = 1024

var (
	verifierPattern = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,7}):([^$]+)\$([^:]+):(.+)$`)
	md5Pattern      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
	encoding        = base64.StdEncoding
)

// Verifier returns a password's, under a new salt. Text that is a verifier already stays as it is.
func Verifier(text string) (string, error) {
	switch {
	case len(text) > maxBytes:
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "a password can have at most %d bytes", maxBytes)
	case md5Pattern.MatchString(text):
		return "", sqlerr.Unsupported("an MD5 password hash").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	if _, ok := Credentials(text); ok {
		return text, nil
	}
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	c, err := derive(text, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations,
		encoding.EncodeToString(salt), encoding.EncodeToString(c.StoredKey), encoding.EncodeToString(c.ServerKey)), err
}

// derive takes a password that SASLprep refuses byte for byte, as clients do.
func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

// Credentials reads a verifier.
func Credentials(verifier string) (_ scram.StoredCredentials, ok bool) {
	parts := verifierPattern.FindStringSubmatch(verifier)
	if parts == nil {
		return scram.StoredCredentials{}, false
	}
	var decoded [3][]byte
	for i, part := range parts[2:] {
		var err error
		if decoded[i], err = encoding.DecodeString(part); err != nil || i > 0 && len(decoded[i]) != sha256.Size {
			return scram.StoredCredentials{}, false
		}
	}
	count, err := strconv.Atoi(parts[1])
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(decoded[0]), Iters: count}, StoredKey: decoded[1], ServerKey: decoded[2]}, err == nil
}

// Matches reports whether a verifier is what Verifier could have made of a text.
func Matches(verifier, text string) bool {
	stored, ok := Credentials(verifier)
	if !ok || text == verifier {
		return ok
	}
	return meets(stored, text)
}

func meets(stored scram.StoredCredentials, password string) bool {
	given, err := derive(password, stored.KeyFactors)
	return err == nil && hmac.Equal(given.StoredKey, stored.StoredKey)
}

// NewDecoyKey returns a secret for Decoy.
func NewDecoyKey() string { return rand.Text() }

// Decoy returns credentials that no password matches. A name gets the same salt each time, as a real user would.
func Decoy(key, user string) scram.StoredCredentials {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(user))
	unreachable := make([]byte, sha256.Size)
	return scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations}, StoredKey: unreachable, ServerKey: unreachable,
	}
}

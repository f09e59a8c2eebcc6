package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"sync"

	"github.com/xdg-go/scram"
)

const (
	// maxIterations keeps a verifier that a user has made from costing the server more than a fraction of a second.
	maxIterations = 1_000_000
	// maxRemembered is far more than the passwords in use at a time.
	maxRemembered = 4096
)

// Checker tests passwords that clients send in the clear, with every request. It remembers the right ones under a
// key of its own, so only a wrong one costs a derivation each time. Any goroutine may use it.
type Checker struct {
	key []byte

	mu    sync.Mutex
	right map[[sha256.Size]byte]bool
}

// NewChecker returns one that remembers nothing yet.
func NewChecker() *Checker {
	return &Checker{key: []byte(rand.Text()), right: map[[sha256.Size]byte]bool{}}
}

// Meets reports whether the credentials were made of a password.
func (c *Checker) Meets(stored scram.StoredCredentials, password string) bool {
	if len(password) > maxBytes || stored.Iters > maxIterations {
		return false
	}
	mac := hmac.New(sha256.New, c.key)
	mac.Write(stored.StoredKey)
	mac.Write([]byte(password))
	pair := [sha256.Size]byte(mac.Sum(nil))

	c.mu.Lock()
	known := c.right[pair]
	c.mu.Unlock()
	if known || !meets(stored, password) {
		return known
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.right) == maxRemembered {
		clear(c.right)
	}
	c.right[pair] = true
	return true
}

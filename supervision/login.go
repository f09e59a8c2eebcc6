package supervision

import (
	"log/slog"
	"slices"

	"github.com/xdg-go/scram"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/password"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// HasPassword reports whether the superuser has one.
func (n *Node) HasPassword() bool { return n.Catalog().RoleByID(catalog.Superuser).Verifier != "" }

// Challenge returns what a client must prove before it may Connect as a user, or nil if it is taken
// at its word. That needs a local listener, and that neither the user nor the superuser has a password.
// A user who cannot log in by password gets a challenge like any other, which none can meet.
func (n *Node) Challenge(user string, local bool) *scram.StoredCredentials {
	// Another node may just have set a password. One that is cut off must still show its metrics, and Connect refuses for it.
	_ = n.CatchUp()
	c := n.Catalog()
	role, superuser := c.Role(user), c.RoleByID(catalog.Superuser)
	if local && superuser.Verifier == "" {
		// Where nobody has a password, there is no wrong one for an unknown user to look like.
		hasPassword := func(r *catalog.Role) bool { return r.Verifier != "" }
		if role != nil && !hasPassword(role) || role == nil && !slices.ContainsFunc(c.Roles(), hasPassword) {
			return nil
		}
	}
	challenge := password.Decoy(superuser.DecoyKey, user)
	if role == nil {
		return &challenge
	}
	if real, ok := password.Credentials(role.Verifier); ok {
		if challenge.KeyFactors = real.KeyFactors; role.ValidUntil == nil || types.TimestampOf(n.host.Now().UTC()) <= *role.ValidUntil {
			challenge = real
		}
	}
	return &challenge
}

// RefuseLogin logs that a client has not met its challenge, and returns what to tell it.
func (n *Node) RefuseLogin(user string, log *slog.Logger) error {
	// An unknown name is not logged, as it may be a password in the wrong field.
	if n.Catalog().Role(user) != nil {
		log = log.With("user", user)
	}
	log.Warn("password authentication failed")
	return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, user)
}

// logIn returns the first settings of a user who may connect to a database.
func (n *Node) logIn(user, database string, startup []settings.Setting) (*settings.Settings, error) {
	c := n.Catalog()
	switch role, d := c.Role(user), c.Database(database); {
	case role == nil: // The settings refuse it.
	case !role.Login:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, `role "%s" is not permitted to log in`, user)
	case d == nil:
		return nil, sqlerr.New(sqlerr.InvalidDatabaseName, "database %q does not exist", database)
	case !c.Allows(role.ID, d.ID, catalog.Connect):
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied for database "%s"`, database).
			WithDetail("User does not have CONNECT privilege.")
	}
	return n.defaults.New(c, user, database, startup)
}

// SeedPassword gives the superuser a password if it has none, and reports whether it now has this one.
// With reset, it replaces any other, and lets the superuser log in again whatever was set.
func (n *Node) SeedPassword(text string, reset bool) (holds bool, err error) {
	if verifier := n.Catalog().RoleByID(catalog.Superuser).Verifier; verifier != "" && !reset {
		return password.Matches(verifier, text), nil
	}
	alter := &parse.AlterRole{Role: parse.RoleName{Keyword: "current_user"}, Options: parse.RoleOptions{Password: &text}}
	if reset {
		alter.Options.Login, alter.Options.ValidUntil = new(true), new("infinity")
	}
	err = n.administer(alter)
	return err == nil, err
}

// administer runs a statement of the server's own, which returns no rows.
func (n *Node) administer(statement parse.Statement) error {
	session, err := n.openAs(*n.Catalog().RoleByID(catalog.Superuser), catalog.FirstDatabase, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Execute(statement, nil)
	return err
}

// openAs starts a session for the server's own work.
func (n *Node) openAs(role catalog.Role, database string, startup []settings.Setting) (*Session, error) {
	initial, err := n.defaults.ForWork(role, database, startup)
	if err != nil {
		return nil, err
	}
	return n.open(initial)
}

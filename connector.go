package troupe

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/settings"
)

// Session says who a connector's connections are. The zero Session is the superuser in the first database.
type Session struct {
	// User needs no password, since the program holds the data. It has only that role's privileges.
	User     string
	Database string
	// Settings are the first values of variables such as TimeZone, search_path and statement_timeout.
	Settings map[string]string
}

// defaultName is that of the superuser and of the first database.
const defaultName = "troupe"

// Connector returns a connector for [database/sql.OpenDB], whose connections use no socket.
// Closing that database leaves the instance running.
func (in *Instance) Connector(session Session) driver.Connector { return in.connector(session) }

type connector struct {
	instance       *Instance
	user, database string
	settings       []settings.Setting
	// isOneCall says that each connection ends with its first call or, if keepsTransactions, with the transaction that this begins.
	isOneCall, keepsTransactions bool
}

func (in *Instance) connector(session Session) *connector {
	c := &connector{instance: in, user: cmp.Or(session.User, defaultName), database: cmp.Or(session.Database, defaultName)}
	for _, name := range slices.Sorted(maps.Keys(session.Settings)) {
		c.settings = append(c.settings, settings.Setting{Name: name, Value: session.Settings[name]})
	}
	return c
}

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (c *connector) connect() (*conn, error) {
	session, err := c.instance.node.Connect(c.user, c.database, c.settings)
	if err != nil {
		return nil, exported(err, "")
	}
	return &conn{connector: c, session: session}, nil
}

func (c *connector) Driver() driver.Driver { return c }

func (c *connector) Open(string) (driver.Conn, error) {
	return nil, errors.New("troupe: no name stands for an instance; give its Connector to sql.OpenDB")
}

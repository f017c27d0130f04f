package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"modernc.org/sqlite"
)

// maxCachedStatements bounds a connection's cache. A query with an IN clause has a text for each number of values.
const maxCachedStatements = 256

// openCachingPool opens a SQLite pool whose connections reuse prepared statements, River's too. Compiling a short
// statement costs more than running it, and the driver has no such cache.
func openCachingPool(address string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(address)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(cachingConnector{connector}), nil
}

type cachingConnector struct{ driver.Connector }

func (c cachingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	//nolint:forcetypeassert // the driver's connections have these methods
	return &cachingConn{sqliteConn: conn.(sqliteConn), idle: map[string]*cachedStatement{}}, nil
}

// sqliteConn omits ExecContext and QueryContext, so that database/sql prepares and closes every statement.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A cachingConn needs no lock, because database/sql serializes the calls on a connection and its statements.
type cachingConn struct {
	sqliteConn
	idle map[string]*cachedStatement // by query
}

func (c *cachingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if statement := c.idle[query]; statement != nil {
		delete(c.idle, query)
		return statement, nil
	}
	statement, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	//nolint:forcetypeassert // the driver's statements have these methods
	return &cachedStatement{sqliteStatement: statement.(sqliteStatement), conn: c, query: query}, nil
}

func (c *cachingConn) Close() error {
	c.clearCache()
	return c.sqliteConn.Close()
}

func (c *cachingConn) clearCache() {
	for _, statement := range c.idle {
		_ = statement.sqliteStatement.Close() // it only repeats the error of the last execution
	}
	clear(c.idle)
}

type cachedStatement struct {
	sqliteStatement
	conn  *cachingConn
	query string
}

// Close returns the statement to the cache.
func (s *cachedStatement) Close() error {
	if s.conn.idle[s.query] != nil {
		return s.sqliteStatement.Close()
	}
	if len(s.conn.idle) == maxCachedStatements {
		s.conn.clearCache()
	}
	s.conn.idle[s.query] = s
	return nil
}

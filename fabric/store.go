package fabric

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"
)

// ErrNoStore is returned by [Open] for a store that does not exist and may not be created.
var ErrNoStore = errors.New("no store yet")

// ErrNotFound is returned for an id that the store does not hold.
var ErrNotFound = errors.New("not found")

const (
	inMemory   = ":memory:"
	maxReaders = 4
)

// Options configures [Open].
type Options struct {
	Create   bool         // create the store and its folders if they are missing
	Key      *Key         // of an encrypted store; a new store is encrypted with it
	Embedder Embedder     // nil selects the built-in sakur4-hashing-v1
	VecPath  string       // the sqlite-vec extension, if it should compare vectors; it cannot read encrypted ones
	Logger   *slog.Logger // for failures of background work; nil discards them
}

// Store is an open Memory Fabric.
type Store struct {
	path     string
	writer   *sql.DB // one connection, so that this process's writers queue here and not on the file
	readers  *sql.DB
	codec    codec
	embedder Embedder
	vec      bool // sqlite-vec is loaded
	log      *slog.Logger

	unindexed, unembedded chan struct{} // wake the background work
	stopIndexer           func()
	writes                atomic.Int32 // since the last checkpoint
}

// Open opens the store at path, or a new one in memory for ":memory:". It migrates an older store, and
// refuses a newer one, or any other file, without changing it.
func Open(ctx context.Context, path string, o Options) (*Store, error) {
	if o.Key != nil {
		o.VecPath = ""
	}
	s := &Store{
		path:     path,
		codec:    plain{},
		embedder: o.Embedder,
		vec:      o.VecPath != "",
		log:      cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),

		unindexed:  make(chan struct{}, 1),
		unembedded: make(chan struct{}, 1),
	}
	if path == inMemory {
		// Each connection to ":memory:" is a database of its own, so all share one.
		s.writer = pool(inMemory+"?"+settings, 1, o.VecPath)
		s.readers, o.Create = s.writer, true
	} else {
		var err error
		if s.path, err = locate(path, o.Create); err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		s.writer, s.readers = pool(dsn(s.path), 1, ""), pool(dsn(s.path), maxReaders, o.VecPath)
	}
	if err := s.unlock(ctx, o); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.writer.Close(), s.readers.Close())
	}
	s.stopIndexer = s.startIndexer()
	return s, nil
}

// Close finishes background indexing and closes the store.
func (s *Store) Close() error {
	s.stopIndexer()
	return errors.Join(s.readers.Close(), s.writer.Close())
}

// recorded tells the background work that there are new episodes.
func (s *Store) recorded() {
	for _, wake := range []chan struct{}{s.unindexed, s.unembedded} {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// locate returns the absolute path of the store. It creates the file itself, because SQLite would make it
// readable by everyone; the -wal and -shm files inherit its mode.
func locate(path string, create bool) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(path); {
	case err == nil && !info.Mode().IsRegular():
		return "", errors.New("not a regular file")
	case err == nil && info.Size() == 0 && create:
		return path, os.Chmod(path, 0o600)
	case !errors.Is(err, fs.ErrNotExist):
		return path, err
	case !create:
		return "", ErrNoStore
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	return path, file.Close()
}

// settings applies to every connection. The driver keeps statements prepared, and database/sql never
// shares a connection, so SQLite needs no mutex of its own.
const settings = "_synchronous=NORMAL&_busy_timeout=5&_txlock=immediate&_mutex=no&_stmt_cache_size=64&_cache_size=-1024"

func dsn(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw&" + settings}
	return uri.String()
}

func pool(dsn string, size int, vecPath string) *sql.DB {
	db := sql.OpenDB(connector{dsn, vecPath})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// A connector opens connections without a globally registered driver, so each store has its own extension.
type connector struct{ dsn, vecPath string }

func (connector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	d := sqlite3.SQLiteDriver{ConnectHook: func(db *sqlite3.SQLiteConn) error {
		// No content goes to temporary files. SQLite's own checkpoints remain, behind [Store.checkpoint].
		_, err := db.Exec(`PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192; PRAGMA journal_size_limit = 33554432`, nil)
		if err != nil || c.vecPath == "" {
			return err
		}
		return failed("load sqlite-vec from "+c.vecPath, db.LoadExtension(c.vecPath, "sqlite3_vec_init"))
	}}
	return d.Open(c.dsn)
}

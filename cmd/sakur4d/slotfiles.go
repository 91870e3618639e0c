package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sakur4/fabric"
	"sakur4/session"
)

// removeSlotFiles turns to the server only for the files that it cannot delete itself.
func (g *Globals) removeSlotFiles(store *fabric.Store, names []string) (left []string, err error) {
	snapshots := session.Snapshots{Store: store, Dir: g.snapshotDir()}
	if left, err = snapshots.Remove(g.ctx, names); err != nil || len(left) == 0 {
		return left, err
	}
	server, err := g.connect(store, "")
	if err != nil {
		return nil, err
	}
	defer server.close()
	if server.err == nil {
		snapshots.Server = server.Server
	}
	return snapshots.Remove(g.ctx, left)
}

// dropMissing drops the records of files that the folder which the user named does not have. One that was
// deleted by hand would otherwise fail every forget for as long as no server can overwrite it.
func (g *Globals) dropMissing(store *fabric.Store, names []string) (left, missing []string, err error) {
	dir := g.snapshotDir()
	if info, _ := os.Stat(dir); info == nil || !info.IsDir() {
		return names, nil, nil
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			left = append(left, name)
		} else if err := store.DropSlotFile(g.ctx, name); err != nil {
			return nil, nil, err
		} else {
			missing = append(missing, name)
		}
	}
	return left, missing, nil
}

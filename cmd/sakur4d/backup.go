package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

type backupCmd struct {
	Path string `arg:"" help:"The file to create, or a folder to create a dated one in."`
	jsonFlag
}

func (c *backupCmd) Run(g *Globals) error {
	store, err := g.openStore(false)
	if err != nil {
		return err
	}
	defer store.Close()
	path := expand(c.Path)
	if info, err := os.Stat(path); err == nil && info.IsDir() || c.Path != "" && os.IsPathSeparator(c.Path[len(c.Path)-1]) {
		path = filepath.Join(path, "sakur4-"+time.Now().Format("20060102-150405")+".db")
	}
	stop := g.spin("copying")
	err = store.Backup(g.ctx, path)
	if stop(); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(map[string]any{"path": path, "bytes": info.Size(), "encrypted": store.Encrypted()})
	}
	state := "not encrypted"
	if store.Encrypted() {
		state = "encrypted with the store's key"
	}
	g.printf("wrote %s (%s, %s)\n", path, humanize.IBytes(uint64(info.Size())), state)
	return nil
}

package cortex

import (
	"io/fs"
	"syscall"
)

// changeTime moves even when a tool such as rsync or mv keeps a file's modification time.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

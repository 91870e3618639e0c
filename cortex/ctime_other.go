//go:build !linux && !darwin

package cortex

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }

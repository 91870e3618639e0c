package daemon

import (
	"runtime"
	"runtime/debug"
	"time"
)

// shrinkAfter is how long after its last request the proxy gives memory back. The runtime would take minutes.
const shrinkAfter = 10 * time.Second

func shrink() {
	runtime.GC() // pooled buffers outlive one collection
	debug.FreeOSMemory()
}

// Idle waits for the running requests, and then for the work in the pause that follows them.
func (d *Daemon) Idle() {
	d.requests.Lock()
	defer d.backend.Idle()
	d.requests.Unlock()
}

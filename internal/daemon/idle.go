package daemon

// Idle waits for the running requests, and then for the work in the pause that follows them.
func (d *Daemon) Idle() {
	d.requests.Lock()
	defer d.backend.Idle()
	d.requests.Unlock()
}

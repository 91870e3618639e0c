package proxytest

// Idle waits until the proxy has nothing left to do.
func (p *Proxy) Idle() { p.daemon.Idle() }

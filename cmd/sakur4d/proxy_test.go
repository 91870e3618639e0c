package main

import (
	"net"
	"net/netip"
	"testing"

	"sakur4/backend"
)

func TestUpstreamThatIsTheProxyItself(t *testing.T) {
	for _, c := range []struct {
		upstream, bind string
		want           bool
	}{
		{"127.0.0.1:8090/v1", "127.0.0.1:8090", true},
		{"localhost:8090", "127.0.0.1:8090", true},
		{"127.0.0.1:8090", "[::]:8090", true},
		{"127.0.0.1:8091", "127.0.0.1:8090", false},
		{"127.0.0.2:8090", "127.0.0.1:8090", false},
		{"gpu.example:8090", "[::]:8090", false},
	} {
		upstream, _ := backend.ParseURL(c.upstream)
		if got := reaches(upstream, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.bind))); got != c.want {
			t.Errorf("%s from %s: got %t", c.upstream, c.bind, got)
		}
	}
}

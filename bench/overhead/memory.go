package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

var residentLine = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

func resident(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := residentLine.FindSubmatch(status)
	if match == nil {
		return "unknown"
	}
	kilobytes, _ := strconv.Atoi(string(match[1]))
	return fmt.Sprintf("%.1f MB", float64(kilobytes)/1024)
}

func (r rig) printMemory(when string) {
	fmt.Printf("Resident %s: bare proxy %s, sakur4d %s.\n", when, resident(r.bare.PID), resident(r.sakur4d.PID))
}

func (r rig) printSettledMemory(ctx context.Context) error {
	r.printMemory("after all that")
	select {
	case <-time.After(12 * time.Second):
		r.printMemory("12 idle seconds later")
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Package rig holds what the benchmarks share: processes on one core, and the load on them.
package rig

import (
	"context"
	"net"
	"os/exec"
	"slices"
)

// Pinned returns a command that runs on the given core alone.
func Pinned(ctx context.Context, cpu string, command ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", cpu}, command...)...)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

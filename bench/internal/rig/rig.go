// Package rig holds what the benchmarks share: processes on one core, and wrk.
package rig

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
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

// Wrk is a load from one core.
type Wrk struct {
	CPU                  string
	Connections, Seconds int

	// Interrupt, if set, ends the run after so long. wrk itself knows only whole seconds.
	Interrupt time.Duration
}

// Rate returns how many requests were answered in a second. The arguments are wrk's, with the URL.
func (w Wrk) Rate(ctx context.Context, arguments ...string) (float64, error) {
	command := []string{"wrk", "--threads", "1", "--connections", strconv.Itoa(w.Connections), "--duration", strconv.Itoa(w.Seconds), "--timeout", "30"}
	var out strings.Builder
	wrk := Pinned(ctx, w.CPU, append(command, arguments...)...)
	wrk.Stdout, wrk.Stderr = &out, &out
	if err := wrk.Start(); err != nil {
		return 0, err
	}
	if w.Interrupt > 0 {
		defer time.AfterFunc(w.Interrupt, func() { _ = wrk.Process.Signal(os.Interrupt) }).Stop()
	}
	if err := wrk.Wait(); err != nil {
		return 0, fmt.Errorf("wrk: %w\n%s", err, &out)
	}
	return parseRate(out.String())
}

var (
	rateLine = regexp.MustCompile(`Requests/sec:\s+([1-9][0-9.]*)`)

	// wrk counts a failure as a request, and failures are fast.
	failureLine = regexp.MustCompile(`Non-2xx|Socket errors`)
)

func parseRate(report string) (float64, error) {
	rate := rateLine.FindStringSubmatch(report)
	if rate == nil || failureLine.MatchString(report) {
		return 0, fmt.Errorf("not every request was answered well:\n%s", report)
	}
	return strconv.ParseFloat(rate[1], 64)
}

package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

// load returns how many requests s answers in a second.
func load(ctx context.Context, o options, s *server, seconds int, more ...string) (float64, error) {
	command := []string{"wrk", "--threads", "1", "--connections", strconv.Itoa(o.connections),
		"--duration", strconv.Itoa(seconds), "--timeout", "30",
		"--header", "Host: " + s.hostname(), "--header", "Accept-Encoding: gzip", s.url}
	out, err := pinned(ctx, o.loadCPU, append(command, more...)...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("wrk: %w\n%s", err, out)
	}
	return parseRate(string(out))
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

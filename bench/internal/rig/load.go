package rig

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// Load is a run of h2load on one core. It speaks HTTP/2, or HTTP/1.1 if Streams is 0.
type Load struct {
	CPU                  string
	Connections, Streams int
	Duration             time.Duration

	Address string // where it connects, whatever host the URL has
	Header  http.Header

	// What each answer must have. A negative size allows any.
	Status, BodySize int
}

// Rate returns how many requests were answered in a second. The arguments are h2load's, with the URL.
func (l Load) Rate(ctx context.Context, arguments ...string) (float64, error) {
	command := []string{"h2load", "--clients", strconv.Itoa(l.Connections), "--connect-to", l.Address, "--duration", fmt.Sprint(l.Duration.Milliseconds(), "ms")}
	if l.Streams == 0 {
		command = append(command, "--h1")
	} else {
		command = append(command, "--max-concurrent-streams", strconv.Itoa(l.Streams), "--npn-list", "h2")
	}
	for name := range l.Header {
		command = append(command, "--header", name+": "+l.Header.Get(name))
	}
	ctx, cancel := context.WithTimeout(ctx, l.Duration+time.Minute)
	defer cancel()
	report, err := Pinned(ctx, l.CPU, append(command, arguments...)...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("h2load: %w\n%s", err, report)
	}
	return l.parseRate(string(report))
}

var totals = regexp.MustCompile(`(\d+) succeeded, 0 failed, 0 errored, 0 timeout
status codes: (\d+) 2xx, (\d+) 3xx, 0 4xx, 0 5xx
traffic: .*\((\d+)\) data`)

// parseRate refuses a run with wrong answers, since those are fast.
func (l Load) parseRate(report string) (float64, error) {
	var counts [4]int
	if match := totals.FindStringSubmatch(report); match != nil {
		for i := range counts {
			counts[i], _ = strconv.Atoi(match[i+1]) // they are digits
		}
	}
	answered, otherStatus, bodyBytes := counts[0], counts[2], counts[3]
	if l.Status == http.StatusNotModified {
		otherStatus = counts[1]
	}
	// Bodies that were on their way as the timing ended are counted in part.
	inFlight := l.Connections * max(l.Streams, 1)
	hasSize := l.BodySize < 0 || answered*l.BodySize <= bodyBytes && bodyBytes <= (answered+inFlight)*l.BodySize
	if answered == 0 || otherStatus > 0 || !hasSize {
		return 0, fmt.Errorf("not every answer was a %d of %d bytes:\n%s", l.Status, l.BodySize, report)
	}
	return float64(answered) / l.Duration.Seconds(), nil
}

// BrowserHeader returns what Chromium sends when a page on another site loads something.
// The destination is a value of Sec-Fetch-Dest: iframe, script, image, or empty for a fetch.
func BrowserHeader(destination string) http.Header {
	h := http.Header{
		"Accept":             {"*/*"},
		"Accept-Encoding":    {"gzip, deflate, br, zstd"},
		"Accept-Language":    {"en-US,en;q=0.9"},
		"Priority":           {"u=1, i"},
		"Referer":            {"https://app.example/"},
		"Sec-Ch-Ua":          {`"Chromium";v="156", "Not=A?Brand";v="24"`},
		"Sec-Ch-Ua-Mobile":   {"?0"},
		"Sec-Ch-Ua-Platform": {`"Linux"`},
		"Sec-Fetch-Dest":     {destination},
		"Sec-Fetch-Mode":     {"no-cors"},
		"Sec-Fetch-Site":     {"cross-site"},
		"User-Agent":         {"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36"},
	}
	switch destination {
	case "iframe":
		h.Set("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7")
		h.Set("Sec-Fetch-Mode", "navigate")
		h.Set("Upgrade-Insecure-Requests", "1")
	case "empty":
		h.Set("Content-Type", "application/json")
		h.Set("Origin", "https://app.example")
		h.Set("Sec-Fetch-Mode", "cors")
	}
	return h
}

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

// trial is one row of a table: the same requests, put to each contender.
type trial struct {
	name string
	size
	file        file
	copies      int // of the file under other names, if any
	revalidates bool
	http1       bool // without TLS, in place of HTTP/2 over TLS
	spread      bool // requests fall at random on all targets

	ours, peers []contender
}

// streamsEach is how many requests an HTTP/2 connection has in flight, as for a page and its assets.
const streamsEach = 4

func (t trial) scheme() string {
	if t.http1 {
		return "http"
	}
	return "https"
}

// measure has the contenders take turns, so that a slow spell of the machine falls on all of them.
func (t trial) measure(ctx context.Context, o options) (row, error) {
	var servers []*server
	for _, c := range slices.Concat(t.ours, t.peers) {
		s, err := start(ctx, o, t, c)
		if err != nil {
			return row{}, err
		}
		defer s.stop()
		if err := s.prepare(); err != nil {
			return row{}, err
		}
		servers = append(servers, s)
	}

	results := make([]result, len(servers))
	for round := range o.rounds + 1 { // the first only warms up
		for turn := range servers {
			i := (round + turn) % len(servers)
			sent, rate, err := servers[i].takeTurn()
			if err != nil {
				return row{}, fmt.Errorf("contender %d: %w", i+1, err)
			}
			if round > 0 {
				results[i] = result{sent: sent, rates: append(results[i].rates, rate)}
			}
		}
	}
	peak, err := servers[0].peakMemory()
	return row{name: t.name, ours: results[:len(t.ours)], peers: results[len(t.ours):], peakMemory: peak}, err
}

// prepare verifies every body.
func (s *server) prepare() error {
	for _, t := range s.targets {
		if _, _, err := s.verify(t); err != nil {
			return err
		}
	}
	return nil
}

// takeTurn verifies one body again, and returns its size and how many requests are answered in a second.
func (s *server) takeTurn() (sent int, rate float64, err error) {
	t := s.targets[rand.N(len(s.targets))]
	sent, etag, err := s.verify(t)
	if err != nil {
		return 0, 0, err
	}
	load := rig.Load{
		CPU: s.loadCPU, Connections: s.inFlight / streamsEach, Streams: streamsEach, Duration: s.turn,
		Address: s.address, Header: rig.BrowserHeader(s.file.destination()), Status: http.StatusOK, BodySize: sent,
	}
	if s.revalidates {
		load.Status = http.StatusNotModified
		load.Header.Set("If-None-Match", etag)
	}
	if s.http1 {
		load.Connections, load.Streams = s.inFlight, 0
	}
	if s.copies > 0 {
		load.BodySize = -1 // a file that is not in the cache is compressed less
	}
	origin := s.scheme() + "://" + hostOf(0)
	if !s.spread {
		rate, err = load.Rate(s.ctx, origin+t.path)
		return sent, rate, err
	}

	// Each connection goes through the list from its start, so a second would find every file cached.
	load.Connections, load.Streams = 1, s.inFlight
	var list strings.Builder
	for range 20_000 {
		fmt.Fprintln(&list, origin+s.targets[rand.N(len(s.targets))].path)
	}
	if err := s.write(".", file{"targets", list.String()}); err != nil {
		return 0, 0, err
	}
	rate, err = load.Rate(s.ctx, "--input-file", filepath.Join(s.dir, "targets"))
	return sent, rate, err
}

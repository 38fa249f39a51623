package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	accept      string
	revalidates bool
	scripted    bool // wrk picks among all targets, which costs it time, so even one gets a script

	ours, peers []contender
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
	for round := range o.rounds*t.repeats + 1 { // the first only warms up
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

const script = `
local requests = {}
function init()
	for line in io.lines(%q) do
		local host, path = line:match("(%%S+) (%%S+)")
		requests[#requests + 1] = "GET " .. path .. " HTTP/1.1\r\nHost: " .. host .. "\r\nAccept-Encoding: %s\r\n\r\n"
	end
	math.randomseed(os.time())
end
function request() return requests[math.random(#requests)] end
`

// prepare verifies every body, and lists the targets for wrk.
func (s *server) prepare() error {
	var list strings.Builder
	for _, t := range s.targets {
		if _, _, err := s.verify(t); err != nil {
			return err
		}
		fmt.Fprintln(&list, t.host, t.path)
	}
	return s.write(".", file{"targets", list.String()}, file{"targets.lua", fmt.Sprintf(script, filepath.Join(s.dir, "targets"), s.accept)})
}

// takeTurn verifies one body again, and returns its size and how many requests are answered in a second.
func (s *server) takeTurn() (sent int, rate float64, err error) {
	t := s.targets[rand.N(len(s.targets))]
	sent, etag, wrong := s.verify(t)
	wrk := rig.Wrk{CPU: s.loadCPU, Connections: s.connections, Seconds: 1, Interrupt: s.turn}
	arguments := []string{"--header", "Host: " + t.host, "--header", "Accept-Encoding: " + s.accept, "http://" + s.address + t.path}
	if etag != "" {
		arguments = append(arguments, "--header", "If-None-Match: "+etag)
	}
	if s.scripted {
		wrk.Interrupt, arguments = 0, append(arguments, "--script", filepath.Join(s.dir, "targets.lua"))
	}
	rate, err = wrk.Rate(s.ctx, arguments...)
	return sent, rate, errors.Join(wrong, err)
}

// Package observe owns the metrics, the events and the audit log of one config,
// and receives browsers' reports of what a policy blocked.
package observe

import (
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
)

// The values of the handler label.
const (
	SCFOrigin        = "scf_origin"
	RemoteComponents = "remote_components"
	WidgetApproval   = "widget_approval"
	WidgetConsole    = "widget_console"
)

const cacheFullInterval = time.Minute

// Observer reports decisions, refusals and the cache as metrics and events.
// No request or package can make up a label's value, so their number is bounded.
type Observer struct {
	ctx        caddy.Context
	events     *caddyevents.App
	logger     *zap.Logger
	decisions  *prometheus.CounterVec
	refusals   *prometheus.CounterVec
	violations *prometheus.CounterVec
	reportLog  *SampledLog
	lastFull   atomic.Pointer[time.Time]
}

// New registers the metrics, and has cache report its evictions.
func New(ctx caddy.Context, cache *filecache.Cache) (*Observer, error) {
	events, err := ctx.App("events")
	if err != nil {
		return nil, err
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts(metricOpts(name, help)), labels)
	}
	o := &Observer{
		ctx:       ctx,
		events:    events.(*caddyevents.App),
		logger:    ctx.Logger().Named("audit"),
		decisions: counter("decisions_total", "Uploads and decisions made on this node.", "installation", "action"),
		refusals:  counter("refusals_total", "Requests that were refused.", "handler", "code"),

		violations: counter("violations_total", "Reports from browsers of what a policy blocked.", "directive"),
		reportLog:  NewSampledLog(ctx.Logger().Named("violations")),
	}
	cache.OnEviction = o.emitCacheFull
	return o, o.register(cache)
}

func metricOpts(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: "caddy", Subsystem: "widgets", Name: name, Help: help}
}

// register adds the metrics to this config's own registry.
func (o *Observer) register(cache *filecache.Cache) (err error) {
	counter := func(name, help string, read func(filecache.Stats) uint64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts(metricOpts(name, help)), func() float64 { return float64(read(cache.Stats())) })
	}
	gauge := func(name, help string, read func(filecache.Stats) uint64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts(metricOpts(name, help)), func() float64 { return float64(read(cache.Stats())) })
	}
	for _, collector := range []prometheus.Collector{
		o.decisions, o.refusals, o.violations,
		counter("cache_hits_total", "Look-ups that the file cache answered.", func(s filecache.Stats) uint64 { return s.Hits }),
		counter("cache_misses_total", "Look-ups for which a file had to be read or compressed.", func(s filecache.Stats) uint64 { return s.Misses }),
		counter("cache_evictions_total", "Entries dropped for want of room.", func(s filecache.Stats) uint64 { return s.Evictions }),
		gauge("cache_bytes", "Bytes in the file cache.", func(s filecache.Stats) uint64 { return s.Bytes }),
		gauge("cache_limit_bytes", "The most bytes that the file cache holds.", func(s filecache.Stats) uint64 { return s.Limit }),
	} {
		err = errors.Join(err, o.ctx.GetMetricsRegistry().Register(collector))
	}
	return err
}

// RecordDecision counts, logs and emits an entry of the audit trail.
func (o *Observer) RecordDecision(installation string, e approvals.Event) {
	o.decisions.WithLabelValues(installation, string(e.Action)).Inc()
	data := map[string]any{"installation": installation, "seq": e.Seq}
	fields := []zap.Field{zap.String("installation", installation), zap.Uint64("seq", e.Seq)}
	for _, field := range [][2]string{
		{"who", e.Who}, {"action", string(e.Action)}, {"id", string(e.ID)}, {"version", e.Version}, {"hash", string(e.Hash)},
		{"fingerprint", string(e.Fingerprint)}, {"publisher", e.Publisher}, {"catalog", e.Catalog}, {"reason", e.Reason},
		{"replaced_version", e.ReplacedVersion}, {"replaced_hash", string(e.ReplacedHash)}, {"replaced_key", string(e.ReplacedKey)},
	} {
		name, value := field[0], field[1]
		data[name] = value
		if value != "" {
			fields = append(fields, zap.String(name, value))
		}
	}
	o.logger.Info("decision", fields...)
	o.events.Emit(o.ctx, "widget_"+string(e.Action), data)
}

// CountRefusal is for a refusal that the handler sends itself.
func (o *Observer) CountRefusal(handler string, status int) {
	o.refusals.WithLabelValues(handler, strconv.Itoa(status)).Inc()
}

// Refuse counts a refusal and sends it.
func (o *Observer) Refuse(handler string, w http.ResponseWriter, status int, reason string) error {
	o.CountRefusal(handler, status)
	return respond.Refuse(w, status, reason)
}

// EmitWidgetRefused emits the event for a widget that is revoked or has changed.
func (o *Observer) EmitWidgetRefused(installation string, id approvals.ID, status int) {
	const name = "widget_refused"
	if o.events.ShouldEmit(name) {
		o.events.Emit(o.ctx, name, map[string]any{"installation": installation, "id": string(id), "status": status})
	}
}

// emitCacheFull is called for each eviction, and emits at most one event a minute.
func (o *Observer) emitCacheFull() {
	last, now := o.lastFull.Load(), time.Now()
	if (last == nil || now.Sub(*last) > cacheFullInterval) && o.lastFull.CompareAndSwap(last, &now) {
		o.events.Emit(o.ctx, "widget_cache_full", nil)
	}
}

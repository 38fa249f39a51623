package observe

import (
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	sampledLines  = 30
	samplePeriod  = 30 * time.Second
	maxLoggedHost = 260
)

// SampledLog is for lines that any stranger can cause.
type SampledLog struct {
	logger  *zap.Logger
	skipped atomic.Uint64
}

// NewSampledLog returns a log that writes a limited number of lines to logger in each period.
func NewSampledLog(logger *zap.Logger) *SampledLog {
	return &SampledLog{logger: logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, samplePeriod, sampledLines, 0)
	}))}
}

// Warn writes a line about r if the rate allows, with the number that were skipped before it.
func (l *SampledLog) Warn(r *http.Request, message string, fields ...zap.Field) {
	entry := l.logger.Check(zap.WarnLevel, message)
	if entry == nil {
		l.skipped.Add(1)
		return
	}
	fields = append([]zap.Field{zap.String("host", r.Host[:min(len(r.Host), maxLoggedHost)])}, fields...)
	if skipped := l.skipped.Swap(0); skipped > 0 {
		fields = append(fields, zap.Uint64("skipped", skipped))
	}
	entry.Write(fields...)
}

package widgets

import (
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

const (
	throttledLinesPerSecond = 1
	throttledBurst          = 30
)

// throttledLog is for lines that any stranger can cause.
type throttledLog struct {
	logger  *zap.Logger
	limiter *rate.Limiter
	skipped atomic.Uint64
}

func newThrottledLog(logger *zap.Logger) *throttledLog {
	return &throttledLog{logger: logger, limiter: rate.NewLimiter(throttledLinesPerSecond, throttledBurst)}
}

// warn writes a line if the rate allows, with the number that were skipped before it.
func (l *throttledLog) warn(message string, fields ...zap.Field) {
	if !l.limiter.Allow() {
		l.skipped.Add(1)
		return
	}
	if skipped := l.skipped.Swap(0); skipped > 0 {
		fields = append(fields, zap.Uint64("skipped", skipped))
	}
	l.logger.Warn(message, fields...)
}

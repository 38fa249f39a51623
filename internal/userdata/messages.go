package userdata

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// The limit on a widget's messages to one user's agents.
const (
	MaxMessages   = 10
	MessageWindow = time.Minute
)

// CountMessage records that a message is about to be sent, or refuses one too
// many. Counting first keeps messages that are sent together within the limit.
func (s Space) CountMessage(ctx context.Context, now time.Time) error {
	return s.Store.UpdateMessages(ctx, s.name, s.session, func(sent []time.Time) ([]time.Time, error) {
		sent = slices.DeleteFunc(sent, func(t time.Time) bool { return now.Sub(t).Abs() >= MessageWindow })
		if len(sent) < MaxMessages {
			return append(sent, now.UTC()), nil
		}
		wait := slices.MinFunc(sent, time.Time.Compare).Add(MessageWindow).Sub(now)
		refusal := overLimit(MaxMessages, "a widget sends at most %d messages a minute for a user; wait %.0f s, and send it again", MaxMessages, math.Ceil(wait.Seconds()))
		refusal.RetryAfter = wait
		return nil, refusal
	})
}

// UncountMessage takes back the count that was made at a time, for a message that was not delivered.
func (s Space) UncountMessage(ctx context.Context, counted time.Time) error {
	// This only deletes, so it is right even if the session has ended meanwhile.
	return s.Store.UpdateMessages(ctx, s.name, approvals.Session{}, func(sent []time.Time) ([]time.Time, error) {
		if i := slices.IndexFunc(sent, counted.Equal); i >= 0 {
			sent = slices.Delete(sent, i, i+1)
		}
		return sent, nil
	})
}

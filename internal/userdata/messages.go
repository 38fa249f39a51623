package userdata

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// The limit on a widget's messages to one user's agents.
const (
	MaxMessages   = 10
	MessageWindow = time.Minute
)

type messages struct {
	counter
	Sent []time.Time `json:"sent"`
}

// CountMessage records that a message is about to be sent, or refuses one too many.
func (s Space) CountMessage(ctx context.Context) error {
	return update(ctx, s, "messages.json", func(_ context.Context, m *messages) (func() error, error) {
		now := time.Now()
		m.Sent = slices.DeleteFunc(m.Sent, func(sent time.Time) bool { return now.Sub(sent).Abs() >= MessageWindow })
		if len(m.Sent) >= MaxMessages {
			return nil, &LimitError{MaxMessages, fmt.Sprintf("a widget sends at most %d messages a minute for a user; wait, and send it again", MaxMessages)}
		}
		m.Sent = append(m.Sent, now.UTC())
		return nil, nil
	})
}

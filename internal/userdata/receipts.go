package userdata

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// What a space remembers of its writers. The oldest receipts go first.
const (
	maxReceipts = 128
	maxRefusals = 2 * MaxBatch
	receiptLife = time.Hour

	// clockMargin covers a batch's time on the way, and the difference between nodes' clocks.
	clockMargin = time.Minute
)

// receipts let a batch that arrives twice be applied once, and answered the same.
// Their JSON is part of the stored format. Times are in Unix seconds.
type receipts struct {
	List []receipt `json:"list"` // oldest first

	// Forgotten is the time of the newest receipt that has been dropped.
	Forgotten int64 `json:"forgotten,omitempty"`
}

// receipt says that a writer's writes up to Last have been settled.
type receipt struct {
	Writer string `json:"writer"`
	Last   int64  `json:"last"`
	Time   int64  `json:"time"`

	// Refused has the writes that were not applied, while the writer may not know of it.
	Refused map[int64]refusal `json:"refused,omitempty"`
}

// readReceipts takes damaged receipts as forgotten, so that they cannot keep a user from saving.
func readReceipts(text string, now time.Time) (all receipts) {
	if text != "" && json.Unmarshal([]byte(text), &all) != nil {
		return receipts{Forgotten: now.Unix()}
	}
	return all
}

// take removes a sender's receipt and returns it, or a new one. It reports whether one may have been forgotten.
func (all *receipts) take(from Sender, now time.Time) (r receipt, isInDoubt bool) {
	r.Writer = from.Writer
	if i := slices.IndexFunc(all.List, func(r receipt) bool { return r.Writer == from.Writer }); i >= 0 {
		r = all.List[i]
		all.List = slices.Delete(all.List, i, i+1)
	} else {
		isInDoubt = from.Age > 0 && all.Forgotten >= now.Add(-from.Age).Add(-clockMargin).Unix()
	}
	if r.Refused == nil {
		r.Refused = map[int64]refusal{}
	}
	return r, isInDoubt
}

// with returns the text of all receipts, once r has been added. Its writer has heard of the writes before first.
func (all *receipts) with(r receipt, first int64, now time.Time) string {
	r.Time = now.Unix()
	maps.DeleteFunc(r.Refused, func(number int64, _ refusal) bool { return number < first })
	list := slices.Concat(all.List, []receipt{r})
	refusals := 0
	for _, each := range list {
		refusals += len(each.Refused)
	}
	for len(list) > maxReceipts || refusals > maxRefusals || len(list) > 0 && list[0].Time < now.Add(-receiptLife).Unix() {
		all.Forgotten = max(all.Forgotten, list[0].Time)
		refusals -= len(list[0].Refused)
		list = list[1:]
	}
	text, _ := json.Marshal(receipts{list, all.Forgotten}) // numbers and strings cannot fail
	return string(text)
}

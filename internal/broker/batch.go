package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

// maxBatchAnswer ends a batch's reads once their results are this large. The page asks for the rest.
const maxBatchAnswer = 2 << 20

var writerName = regexp.MustCompile(`^[\w-]{1,36}$`)

// batchCall is one storage call of a batch.
type batchCall struct {
	Number int64           `json:"number"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

type batchCalls []batchCall

// UnmarshalJSON stops at the limit, since a body of empty objects would take many times its size.
func (calls *batchCalls) UnmarshalJSON(data []byte) error {
	malformed := invalidParams("writes and reads must be arrays of {method, params}")
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return malformed
	}
	for decoder.More() {
		if len(*calls) == userdata.MaxBatch {
			return overLimit(userdata.MaxBatch, "a batch has at most %d writes, and as many reads; send several", userdata.MaxBatch)
		}
		var next batchCall
		if decoder.Decode(&next) != nil {
			return malformed
		}
		*calls = append(*calls, next)
	}
	return nil
}

// outcome is the answer to one call of a batch.
type outcome struct {
	Result any       `json:"result,omitempty"`
	Error  *rpcError `json:"error,omitempty"`
}

func (b *Broker) outcomeOf(c *call, result any, err error) outcome {
	if err != nil {
		return outcome{Error: b.explain(c.Context(), err)}
	}
	return outcome{Result: result}
}

// storageBatch makes its writes, and then its reads. If it fails as a whole, it may be sent again.
func (b *Broker) storageBatch(c *call) (any, error) {
	var params struct {
		Writer string     `json:"writer"`
		AgeMs  uint32     `json:"ageMs"`
		Writes batchCalls `json:"writes"`
		Reads  batchCalls `json:"reads"`
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	if len(params.Writes) > 0 && !writerName.MatchString(params.Writer) {
		return nil, invalidParams("writer must be a random name of up to 36 letters, digits and dashes")
	}
	writes, err := b.writeAll(c, userdata.Sender{Writer: params.Writer, Age: time.Duration(params.AgeMs) * time.Millisecond}, params.Writes)
	if err != nil {
		return nil, err
	}
	reads, err := b.readAll(c, params.Reads)
	return map[string][]outcome{"writes": writes, "reads": reads}, err
}

func (b *Broker) writeAll(c *call, from userdata.Sender, calls batchCalls) ([]outcome, error) {
	var (
		outcomes = make([]outcome, len(calls))
		writes   []userdata.Write
		indexes  []int // of writes in calls
		last     int64
	)
	for i, each := range calls {
		if each.Number <= last {
			return nil, invalidParams("each write needs a number above that of the one before, from 1")
		}
		last = each.Number
		write, err := parseWrite(each.Method, each.Params)
		if err != nil {
			outcomes[i] = b.outcomeOf(c, nil, err)
			continue
		}
		write.Number = each.Number
		writes, indexes = append(writes, write), append(indexes, i)
	}
	// A page that is being left does not wait for the answer.
	refusals, err := b.spaceOf(c).Write(context.WithoutCancel(c.Context()), from, writes, time.Now())
	if err != nil {
		return nil, err
	}
	for i, refusal := range refusals {
		outcomes[indexes[i]] = b.outcomeOf(c, struct{}{}, refusal)
	}
	return outcomes, nil
}

func (b *Broker) readAll(c *call, calls batchCalls) ([]outcome, error) {
	outcomes := []outcome{}
	size := 0
	for _, each := range calls {
		if size > maxBatchAnswer {
			break
		}
		result, err := readStorage(c.Context(), b.spaceOf(c), each.Method, each.Params)
		if errors.Is(err, approvals.ErrStorage) {
			return nil, err
		}
		size += result.size
		outcomes = append(outcomes, b.outcomeOf(c, result.fields, err))
	}
	return outcomes, nil
}

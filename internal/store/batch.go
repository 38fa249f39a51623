package store

import (
	"fmt"
	"strings"
)

// The most that one statement of a batch carries.
const (
	maxBatchRows  = 64
	maxBatchBytes = 1 << 20
)

// batch gathers the rows of an INSERT, so that they share one trip to a remote database.
type batch struct {
	insert string // with %s for the rows
	args   []any
	rows   int
	bytes  int
}

// add may hold a row back until flush. The size is that of its values, if they may be large.
func (b *batch) add(q *querier, size int, row ...any) {
	b.args = append(b.args, row...)
	b.rows++
	b.bytes += size
	if !q.dialect.isRemote || b.rows >= maxBatchRows || b.bytes >= maxBatchBytes {
		b.flush(q)
	}
}

func (b *batch) flush(q *querier) {
	if b.rows == 0 {
		return
	}
	q.exec(fmt.Sprintf(b.insert, placeholders(b.rows, len(b.args)/b.rows)), b.args...)
	*b = batch{insert: b.insert}
}

// placeholders returns ($1, $2), ($3, $4) and so on.
func placeholders(rows, columns int) string {
	var text strings.Builder
	for i := range rows * columns {
		separator := ", "
		if i == 0 {
			separator = "("
		} else if i%columns == 0 {
			separator = "), ("
		}
		fmt.Fprint(&text, separator, "$", i+1)
	}
	return text.String() + ")"
}

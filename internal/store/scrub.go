package store

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
)

var errLogInUse = errors.New("a backup or another reader keeps SQLite from emptying its write-ahead log, which still holds deleted data")

// Scrub removes from a SQLite database's files the copies of deleted users' data that
// secure_delete misses. PostgreSQL's files are its server's own.
//
// When SQLite moves rows between pages, it leaves their old bytes in each page's
// unallocated region. VACUUM would clear those too, but by writing the whole
// database twice. This only reads the trees of two tables, and rewrites the pages
// that have such bytes. It is one transaction, since other writes renumber pages.
func (s *Store) Scrub(ctx context.Context) error {
	if e := s.engine.Load(); e != nil && e.dialect.isRemote {
		return nil
	}
	err := s.write(ctx, func(q *querier) error {
		pages := column[uint32](q, `SELECT rootpage FROM sqlite_schema WHERE tbl_name IN ('items', 'spaces') AND rootpage > 0`)
		for seen := map[uint32]bool{}; len(pages) > 0 && q.err == nil; {
			number := pages[len(pages)-1]
			var page []byte
			q.one(`SELECT data FROM sqlite_dbpage WHERE pgno = $1`, []any{number}, &page)
			unallocated, children, ok := parseTreePage(page)
			if !ok || seen[number] {
				return ErrDamagedFile
			}
			seen[number] = true
			pages = append(pages[:len(pages)-1], children...)
			if slices.ContainsFunc(unallocated, func(b byte) bool { return b != 0 }) {
				clear(unallocated)
				q.exec(`UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`, number, page)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.run(ctx, func(q *querier) error {
		var isBusy bool
		q.runner = q.writers
		q.one(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &isBusy, new(int64), new(int64))
		if isBusy {
			q.fail(errLogInUse)
		}
		return nil
	})
}

// parseTreePage reads a b-tree page other than the file's first (https://sqlite.org/fileformat2.html#b_tree_pages).
func parseTreePage(page []byte) (unallocated []byte, children []uint32, ok bool) {
	const (
		interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
		leafHeader, interiorHeader                         = 8, 12
	)
	if len(page) < interiorHeader || !slices.Contains([]byte{interiorIndex, interiorTable, leafIndex, leafTable}, page[0]) {
		return nil, nil, false
	}
	header := leafHeader
	if page[0] == interiorIndex || page[0] == interiorTable {
		header = interiorHeader
		children = append(children, binary.BigEndian.Uint32(page[8:]))
	}
	pointersEnd := header + 2*int(binary.BigEndian.Uint16(page[3:]))
	contentStart := int(binary.BigEndian.Uint16(page[5:])-1) + 1 // 0 stands for 65,536
	if pointersEnd > contentStart || contentStart > len(page) {
		return nil, nil, false
	}
	for pointer := range slices.Chunk(page[header:pointersEnd], 2) {
		cell := int(binary.BigEndian.Uint16(pointer))
		if cell < contentStart || cell+4 > len(page) {
			return nil, nil, false
		}
		if header == interiorHeader {
			children = append(children, binary.BigEndian.Uint32(page[cell:]))
		}
	}
	return page[pointersEnd:contentStart], children, true
}

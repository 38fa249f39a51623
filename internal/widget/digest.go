package widget

import (
	"crypto/sha256"
	"hash"
	"io"
)

// A large file is also hashed in pieces, so that a part of it can be checked without reading the rest.
const (
	LargestWhole = 1 << 20
	PieceBytes   = 64 << 10
)

// HashFile describes a file by its content, of which it reads at most limit bytes.
func HashFile(path string, content io.Reader, limit int64) (File, error) {
	whole, pieces := sha256.New(), pieceHasher{sum: sha256.New()}
	var sums io.Writer = whole
	if limit > LargestWhole {
		sums = io.MultiWriter(whole, &pieces)
	}
	content = io.LimitReader(content, limit)
	start, err := io.ReadAll(io.TeeReader(io.LimitReader(content, MaxKeyFileBytes+1), sums))
	if err != nil {
		return File{}, err
	}
	rest, err := io.Copy(sums, content)
	file := File{Path: path, Size: int64(len(start)) + rest, Digest: [sha256.Size]byte(whole.Sum(nil)), IsKey: IsKeyFile(start)}
	if file.Size > LargestWhole {
		if pieces.filled > 0 {
			pieces.finishPiece()
		}
		file.Pieces = string(pieces.digests)
	}
	return file, err
}

type pieceHasher struct {
	sum     hash.Hash
	filled  int
	digests []byte
}

func (p *pieceHasher) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n, _ := p.sum.Write(rest[:min(len(rest), PieceBytes-p.filled)]) // a hash never fails
		rest = rest[n:]
		p.filled += n
		if p.filled == PieceBytes {
			p.finishPiece()
		}
	}
	return len(data), nil
}

func (p *pieceHasher) finishPiece() {
	p.digests = p.sum.Sum(p.digests)
	p.sum.Reset()
	p.filled = 0
}

// Piece is a part of a file that has a digest of its own.
type Piece struct {
	Offset, Size int64
	Digest       [sha256.Size]byte
}

// PieceAt returns the piece that holds an offset in the file. A small file is one piece.
func (f File) PieceAt(offset int64) Piece {
	if f.Pieces == "" {
		return Piece{0, f.Size, f.Digest}
	}
	n := offset / PieceBytes
	piece := Piece{Offset: n * PieceBytes, Size: min(PieceBytes, f.Size-n*PieceBytes)}
	copy(piece.Digest[:], f.Pieces[n*sha256.Size:])
	return piece
}

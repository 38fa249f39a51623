//go:build unix

package stamp

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OfPath returns the stamp of the file at path, following links.
func OfPath(path string) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &stat)
	}
	return fromStat(path, &stat, err)
}

// OfFile returns the stamp of an open file.
func OfFile(f *os.File) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &stat)
	return fromStat(f.Name(), &stat, err)
}

func fromStat(path string, stat *unix.Stat_t, err error) (Stamp, error) {
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{
		Size:      stat.Size,
		IsRegular: stat.Mode&unix.S_IFMT == unix.S_IFREG,
		IsDir:     stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		device:    uint64(stat.Dev), //nolint:unconvert // its type differs between systems
		inode:     stat.Ino,
		modified:  stat.Mtim.Nano(),
		changed:   stat.Ctim.Nano(),
	}, nil
}

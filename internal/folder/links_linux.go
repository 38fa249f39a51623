package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openLinkless opens path, without waiting on a named pipe, only if no name in
// it is a link. Before Linux 5.6 it always fails.
func openLinkless(path string) (*os.File, error) {
	fd, err := openat2(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// hasNoLinks asks the kernel once, where EvalSymlinks asks for each name in the
// path. It reports false if it cannot tell.
func hasNoLinks(path string) bool {
	fd, err := openat2(path, unix.O_PATH)
	return err == nil && unix.Close(fd) == nil
}

// keepsItsName reports that resolving path cannot change its last name, since that is no link.
func keepsItsName(path string) bool {
	_, err := unix.Readlink(path, make([]byte, 1))
	return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT)
}

func openat2(path string, flags uint64) (fd int, err error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

package folder

import "golang.org/x/sys/unix"

// hasNoLinks asks the kernel once, where EvalSymlinks asks for each name in the
// path. It reports false if it cannot tell, as before Linux 5.6.
func hasNoLinks(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return err == nil && unix.Close(fd) == nil
}

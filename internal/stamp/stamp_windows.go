package stamp

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OfPath returns the stamp of the file at path, following links.
func OfPath(path string) (Stamp, error) {
	f, err := os.Open(path)
	if err != nil {
		return Stamp{}, err
	}
	defer f.Close()
	return OfFile(f)
}

// OfFile returns the stamp of an open file.
func OfFile(f *os.File) (Stamp, error) {
	var info windows.ByHandleFileInformation
	var basic struct { // FILE_BASIC_INFO
		created, accessed, written, changed windows.Filetime
		_                                   [2]uint32
	}
	handle := windows.Handle(f.Fd())
	err := windows.GetFileInformationByHandle(handle, &info)
	if err == nil {
		err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo,
			(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	}
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	isDir := info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0
	return Stamp{
		Size:      int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		IsRegular: !isDir,
		IsDir:     isDir,
		device:    uint64(info.VolumeSerialNumber),
		inode:     uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		modified:  basic.written.Nanoseconds(),
		changed:   max(basic.changed.Nanoseconds(), basic.written.Nanoseconds()), // FAT has no change time
	}, nil
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// readFile reads a file that is neither empty nor over limit. Its errors leave the name out.
func readFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case int64(len(data)) > limit:
		return nil, errors.New("it is too large")
	case len(data) == 0:
		return nil, errors.New("it is empty")
	}
	return data, nil
}

// replaceFile writes a file for others to read, whole or not at all.
func replaceFile(name string, data []byte) error {
	write := func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
	if err := writeAndRename(name, 0o644, write); err != nil {
		return fmt.Errorf("cannot write %s: %w; check that its folder exists and is writable", name, withoutPath(err))
	}
	return nil
}

func writeAndRename(name string, mode fs.FileMode, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(name), ".caddy-widgets-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())

	if err := cmp.Or(write(temp), temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}

// withoutPath returns the cause alone, for a message that already names the file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

package format1

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// fileStorage is Caddy's own, whose List takes a linked folder for an empty one.
type fileStorage interface{ Filename(key string) string }

// list returns the names of what is directly in a folder, sorted.
func (s Source) list(ctx context.Context, folder string) (names []string, err error) {
	key := path.Clean(s.key(folder))
	if files, ok := s.Storage.(fileStorage); ok {
		names, err = listFolder(files.Filename(key))
	} else {
		names, err = s.listKeys(ctx, key)
	}
	if err != nil {
		return nil, fmt.Errorf("%w listing %s: %w", approvals.ErrStorage, key, err)
	}
	return names, nil
}

func listFolder(dir string) (names []string, err error) {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(dir); err == nil {
			return nil, fmt.Errorf("it is a link to %s, which is missing; bring that back", target)
		}
		return nil, nil
	} else if err != nil || !info.IsDir() {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// listKeys asks for one level, since not every plugin can list more.
func (s Source) listKeys(ctx context.Context, prefix string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keys, err := s.Storage.List(ctx, prefix, false)
	// A plugin that keeps files also says "not found" when one is moved meanwhile.
	moved, isPath := errors.AsType[*fs.PathError](err)
	if errors.Is(err, fs.ErrNotExist) && len(keys) == 0 && (!isPath || strings.HasSuffix(moved.Path, path.Base(prefix))) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, key := range keys {
		// A plugin may list deeper keys, and those of other prefixes.
		key = strings.TrimPrefix(strings.ReplaceAll(key, `\`, "/"), "/")
		if below, ok := strings.CutPrefix(key, prefix+"/"); ok && below != "" {
			name, _, _ := strings.Cut(below, "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// walk calls visit with the names that lead to each entry that is depth levels below a folder.
func (s Source) walk(ctx context.Context, folder []string, depth int, visit func([]string) error) error {
	if depth == 0 {
		return visit(folder)
	}
	names, err := s.list(ctx, path.Join(folder...))
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.walk(ctx, append(slices.Clip(folder), name), depth-1, visit); err != nil {
			return err
		}
	}
	return nil
}

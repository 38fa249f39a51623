package format1

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

var zipName = regexp.MustCompile(`^[0-9]{1,18}-[a-z2-7]{1,64}\.zip$`)

// importPackages copies each zip that a record names, and makes the record name the copy.
func (s Source) importPackages(ctx context.Context, state approvals.Decided, target Target) error {
	for _, record := range state.Records {
		copied := map[string]string{} // by zip, since an approved upload is in a record twice
		for _, p := range record.Kept() {
			stored := p.Copy
			if p.Copy = copied[stored]; p.Copy != "" {
				continue
			}
			fsys, files, err := s.loadPackage(ctx, stored, p.Hash)
			if err != nil {
				return err
			}
			name, content := copies.Of(fsys, files)
			p.Copy, copied[stored] = name, name
			if err := target.AddCopy(p, content); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Source) loadPackage(ctx context.Context, stored string, hash approvals.Hash) (fs.FS, []widget.File, error) {
	name := "packages/" + stored
	if !zipName.MatchString(stored) {
		return nil, nil, s.damaged("log")
	}
	data, err := s.load(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, s.missing(name)
	} else if err != nil {
		return nil, nil, err
	}
	archive, err := openZip(data)
	if err != nil {
		return nil, nil, s.damaged(name)
	}
	files, err := hashFiles(archive)
	if err != nil || widget.ContentHash(files) != hash {
		return nil, nil, s.damaged(name)
	}
	return archive, files, nil
}

// openZip finds a package's files as format 1 did. It applies none of today's
// rules for uploads, since what was accepted then must keep its hash.
func openZip(data []byte) (*zip.Reader, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	var files []*zip.File
	for _, file := range archive.File {
		isFolder := file.Mode().IsDir()
		file.Name = strings.TrimPrefix(file.Name, "./")
		if !isFolder && !strings.HasPrefix(file.Name, "__MACOSX/") {
			files = append(files, file)
		}
	}
	if !slices.ContainsFunc(files, func(file *zip.File) bool { return file.Name == widget.ManifestName }) {
		for _, file := range files {
			_, inTopFolder, _ := strings.Cut(file.Name, "/")
			file.Name = path.Clean(inTopFolder)
		}
	}
	return &zip.Reader{File: files}, nil
}

func hashFiles(archive *zip.Reader) (files []widget.File, err error) {
	left := int64(widget.MaxBytes)
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err != nil {
			return nil, err
		}
		file, err := widget.HashFile(entry.Name, content, left)
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
		left -= file.Size
		files = append(files, file)
	}
	return files, nil
}

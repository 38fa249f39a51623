package normalize

import (
	"io"

	"golang.org/x/net/html/charset"
)

const (
	utf8Name = "utf-8"
	utf8BOM  = "\xef\xbb\xbf"
)

// declaredOutside returns the encoding named by a byte order mark or else by
// label, if any, and the length of the mark.
func declaredOutside(in *input, label string) (name string, bomLen int) {
	switch {
	case in.hasPrefix(0, utf8BOM):
		return utf8Name, len(utf8BOM)
	case in.hasPrefix(0, "\xff\xfe"):
		return "utf-16le", 2
	case in.hasPrefix(0, "\xfe\xff"):
		return "utf-16be", 2
	}
	return encodingName(label), 0
}

// encodingName returns the standard name for label, or "" if browsers ignore it.
func encodingName(label string) string {
	if label == "" || label == utf8Name {
		return label
	}
	_, name := charset.Lookup(label)
	return name
}

// hidesMarkup picks out the web encodings in which a byte that looks like "<",
// ">" or a quote need not be one. Such a page cannot be spliced as it is.
func hidesMarkup(name string) bool {
	return isUTF16(name) || name == "iso-2022-jp" || name == "replacement"
}

func isUTF16(name string) bool {
	return name == "utf-16le" || name == "utf-16be"
}

// decode converts src to UTF-8 from the encoding with the standard name, if any.
func decode(name string, src io.Reader) io.Reader {
	if name == "" || name == utf8Name {
		return src
	}
	encoding, _ := charset.Lookup(name)
	return encoding.NewDecoder().Reader(src)
}

package safefetch

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

var (
	errEcho    = errors.New("its answer repeats a secret of the server's, and is withheld; call an address that does not echo the request")
	errEncoded = errors.New("its answer has a Content-Encoding that was not asked for, and cannot be searched for the server's secret")
)

// echoes are the spellings of the secrets that a request has carried. Debugging
// endpoints and error pages repeat a request's headers.
type echoes []string

// areIn ignores letter case, which a header's name or a host does not keep.
func (e echoes) areIn(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(e, func(spelling string) bool { return strings.Contains(text, strings.ToLower(spelling)) })
}

// filter is for an error of net/http, which may quote a malformed answer.
func (e echoes) filter(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && e.areIn(err.Error()) {
		return errEcho
	}
	return err
}

// screen refuses a response whose head holds a secret, and makes reading its body fail if that does.
func (e echoes) screen(response *http.Response) (*http.Response, error) {
	response.Header.Del("Set-Cookie") // a session that the secret has opened is as good as the secret
	var err error
	for _, encoding := range response.Header.Values("Content-Encoding") {
		if !strings.EqualFold(encoding, "identity") && response.ContentLength != 0 && response.Request.Method != http.MethodHead {
			err = errEncoded
		}
	}
	var head strings.Builder
	_ = response.Header.Write(&head) // writing to memory cannot fail
	if e.areIn(response.Status + "\n" + head.String()) {
		err = errEcho
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Body = &screenedBody{ReadCloser: response.Body, echoes: e}
	return response, nil
}

type screenedBody struct {
	io.ReadCloser
	echoes echoes
	window []byte // the end of what has been read, since a secret may lie across two reads
}

func (b *screenedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.window = append(b.window, p[:n]...)
	longest := 0
	for _, spelling := range b.echoes {
		if bytes.Contains(b.window, []byte(spelling)) {
			return 0, errEcho
		}
		longest = max(longest, len(spelling))
	}
	b.window = slices.Delete(b.window, 0, max(0, len(b.window)-longest))
	return n, b.echoes.filter(err)
}

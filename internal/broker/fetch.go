package broker

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

type fetchParams struct {
	URL        string            `json:"url"`
	Method     string            `json:"method"`
	Headers    map[string]string `json:"headers"`
	Body       string            `json:"body"`
	BodyBase64 []byte            `json:"bodyBase64"`
	TimeoutMs  float64           `json:"timeoutMs"`
	Identify   bool              `json:"identify"`
}

func (b *Broker) fetch(c *call) (any, error) {
	var params fetchParams
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	body := params.BodyBase64
	switch {
	case len(body) > 0 && params.Body != "":
		return nil, invalidParams("give body or bodyBase64, not both")
	case len(body)+len(params.Body) > safefetch.MaxBody:
		return nil, overLimit(safefetch.MaxBody, "a request's body is at most 10 MiB; make it smaller")
	case params.Body != "":
		body = []byte(params.Body)
	}
	timeout := safefetch.DefaultTimeout
	if params.TimeoutMs > 0 {
		timeout = time.Duration(min(params.TimeoutMs*float64(time.Millisecond), float64(safefetch.MaxTimeout)))
	}
	ctx, cancel := context.WithTimeout(c.Context(), timeout)
	defer cancel()
	if err := b.takeSlot(ctx, c, fetchLimit); err != nil {
		return nil, err
	}

	request := safefetch.Request{URL: params.URL, Method: params.Method, Headers: params.Headers, Body: body}
	if err := b.addCredentials(c, &request, params.Identify); err != nil {
		return nil, err
	}
	response, err := b.Fetcher.Do(ctx, c.Permissions, request)
	if _, denied := errors.AsType[*safefetch.NotGrantedError](err); denied {
		return nil, err
	} else if errors.Is(err, safefetch.ErrInvalid) {
		return nil, invalidParams("%v", err)
	} else if err != nil {
		return nil, &rpcError{Code: codeNetwork, Message: err.Error()}
	}
	defer response.Body.Close()

	result := &fetchResult{response: response}
	if response.Request.Method != http.MethodHead { // whose Content-Length is of no body
		result.body, err = receive(response.Body, response.ContentLength, safefetch.MaxBody, func() error { return b.takeSlot(ctx, c, spoolLimit) })
	}
	return result, err
}

type fetchResult struct {
	response *http.Response
	body     payload
}

func (f *fetchResult) close() { f.body.close() }

func (f *fetchResult) isText() bool {
	kind, _, _ := strings.Cut(strings.ToLower(f.response.Header.Get("Content-Type")), ";")
	for _, textual := range []string{"text/", "json", "xml", "script", "yaml", "x-www-form-urlencoded"} {
		if kind == "" || f.body.reader().Size() == 0 || strings.Contains(kind, textual) {
			return f.eachPiece(true, utf8.Valid)
		}
	}
	return false
}

// eachPiece reports whether it has read the whole body, and visit has accepted each piece.
func (f *fetchResult) eachPiece(betweenCharacters bool, visit func([]byte) bool) bool {
	const size = 48 << 10 // a multiple of 3, so that base64 needs no padding between pieces
	body := f.body.reader()
	buffer := make([]byte, min(size+utf8.UTFMax, body.Size()))
	for offset := int64(0); offset < body.Size(); {
		read, err := body.ReadAt(buffer, offset)
		n := min(size, read)
		for betweenCharacters && n < read && !utf8.RuneStart(buffer[n]) {
			n++
		}
		if err != nil && err != io.EOF || n == 0 || !visit(buffer[:n]) {
			return false
		}
		offset += int64(n)
	}
	return true
}

// writeJSON encodes the body piece by piece. Whole, it could take six times its size.
func (f *fetchResult) writeJSON(w io.Writer) {
	headers := make(map[string]string, len(f.response.Header))
	for name, values := range f.response.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	_, statusText, _ := strings.Cut(f.response.Status, " ")
	start, _ := json.Marshal(struct { // strings and a number cannot fail
		Status     int               `json:"status"`
		StatusText string            `json:"statusText"`
		Headers    map[string]string `json:"headers"`
		URL        string            `json:"url"`
	}{f.response.StatusCode, statusText, headers, f.response.Request.URL.String()})
	_, _ = w.Write(start[:len(start)-1])

	member, isText := `,"bodyBase64":"`, f.isText()
	if isText {
		member = `,"body":"`
	}
	_, _ = io.WriteString(w, member)
	var encoded []byte
	whole := f.eachPiece(isText, func(piece []byte) bool {
		if isText {
			quoted, _ := json.Marshal(string(piece))
			encoded = quoted[1 : len(quoted)-1]
		} else {
			encoded = base64.StdEncoding.AppendEncode(encoded[:0], piece)
		}
		_, err := w.Write(encoded)
		return err == nil
	})
	if whole { // otherwise the answer must not parse
		_, _ = io.WriteString(w, `"}`)
	}
}

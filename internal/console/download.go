package console

import (
	"io"
	"mime"
	"net/http"
)

// download is an answer that is written as it is made, for the caller to save.
type download struct {
	contentType, name string
	write             func(io.Writer) error
}

// send returns an error only if nothing has been sent. After a later one it
// breaks the connection, so that a part cannot pass for the whole.
func (c *Console) send(call *call, file download) error {
	w := &downloadWriter{w: call.w, file: file}
	switch err := file.write(w); {
	case err == nil:
		w.begin()
	case !w.hasBegun:
		return err
	default:
		status, _ := explain(err)
		c.OnError(call.Request, status, err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// downloadWriter holds back the headers until there is something to send.
type downloadWriter struct {
	w        http.ResponseWriter
	file     download
	hasBegun bool
}

func (d *downloadWriter) begin() {
	if d.hasBegun {
		return
	}
	d.hasBegun = true
	d.w.Header().Set("Content-Type", d.file.contentType)
	d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.file.name}))
	d.w.WriteHeader(http.StatusOK)
}

func (d *downloadWriter) Write(p []byte) (int, error) {
	d.begin()
	return d.w.Write(p)
}

package web

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// maxHeldBytes bounds the request bodies in memory, over all connections.
	maxHeldBytes = 8 * schemas.MaxMessageBytes
	// A body of smallBytes is let in regardless, so uploads never shut out queries.
	smallBytes = 16 << 10
)

// request is an HTTP request, in the terms of the service's handlers.
type request struct {
	*http.Request
	model    string
	encoding schemas.Encoding
	body     []byte
}

// handler returns the body of the reply, in the request's encoding.
type handler func(*request) ([]byte, error)

// reply encodes the result of a call that may have failed.
func (r *request) reply(v any, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return r.encoding.Marshal(v)
}

func encodingOf(r *http.Request) schemas.Encoding {
	return schemas.EncodingOf(r.Header.Get("Content-Type"))
}

// call reads a request's body within the limits, and writes its handler's reply.
func (a *api) call(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if coding := r.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
			refuse(w, r, http.StatusUnsupportedMediaType, "the body has the Content-Encoding %.40q; send it uncompressed", coding)
			return
		}
		source := &meteredReader{Reader: http.MaxBytesReader(w, r.Body, schemas.MaxMessageBytes), held: &a.held}
		defer source.release()
		body, err := source.readAll(r.ContentLength)
		if err == nil {
			body, err = handle(&request{r, r.PathValue("model"), encodingOf(r), body})
		} else if err == errNoRoom { // or the reply would wait for the end of a body that is nearly whole
			w.Header().Set("Connection", "close")
		}
		if err != nil {
			writeError(w, r, err)
			return
		}
		write(w, r, http.StatusOK, body)
	}
}

// meteredReader charges the bytes that really arrive to a budget that all
// requests share. A declared length reserves nothing.
type meteredReader struct {
	io.Reader
	held *atomic.Int64
	read int64
}

var (
	errTooLarge = schemas.Errorf(schemas.CodeTooLarge, "the body is longer than the limit of %d bytes; split it", schemas.MaxMessageBytes)
	errNoRoom   = schemas.Errorf(schemas.CodeOverloaded, "this replica is holding too many large requests; try again shortly")
)

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	if m.held.Add(int64(n)) > maxHeldBytes && m.read > smallBytes {
		return n, errNoRoom
	}
	return n, err
}

func (m *meteredReader) release() { m.held.Add(-m.read) }

func (m *meteredReader) readAll(declared int64) ([]byte, error) {
	if declared > schemas.MaxMessageBytes {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(m)
	if _, long := errors.AsType[*http.MaxBytesError](err); long {
		return nil, errTooLarge
	}
	if err != nil && err != errNoRoom {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the body did not arrive whole: %v", err)
	}
	return body, err
}

// writeError answers with err under the status of its code.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := schemas.AsError(err).Code.Status()
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeErrorAs(w, r, status, err)
}

// refuse answers a request that HTTP itself rules out, under a status more
// exact than that of its code.
func refuse(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	writeErrorAs(w, r, status, schemas.Errorf(schemas.CodeBadRequest, format, args...))
}

func writeErrorAs(w http.ResponseWriter, r *http.Request, status int, err error) {
	body, _ := encodingOf(r).Marshal(schemas.ErrorReply{Error: schemas.AsError(err)}) // two strings always encode
	write(w, r, status, body)
}

func write(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	encoding := encodingOf(r)
	if encoding == schemas.JSON {
		body = append(body, '\n') // for those who read it in a terminal
	}
	w.Header().Set("Content-Type", encoding.ContentType())
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the caller has gone
}

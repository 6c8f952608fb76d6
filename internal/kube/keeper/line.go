package keeper

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"

	"golang.org/x/net/http2"

	"virtgo.kubevirt/internal/kube/config"
)

// A line is one connection to the keeper, for one request or one credential. Closing it cancels that.
// HTTP would not do here: it cannot say how far a request got, nor why an answer broke off.
type line struct {
	conn   net.Conn
	reader *bufio.Reader
}

// kind is the first byte of a frame. The length of its payload follows, in four bytes.
type kind byte

// A request goes: greeting, request, data; sending, response, any number of data, end. failure may cut that short.
// A credential goes: greeting, lease; data, and data back if the task has renewed it.
const (
	greeting kind = iota + 1
	request
	sending
	response
	data
	end
	failure
	lease
)

var errOutOfTurn = errors.New("the connection keeper spoke out of turn")

type requestHead struct {
	Path        config.Path
	Method, URL string
	Header      http.Header
}

type responseHead struct {
	Status        string
	StatusCode    int
	Header        http.Header
	ContentLength int64
}

// fault is an error of the keeper's connection to the server.
type fault struct {
	Text string
	// Sent says that the server may have seen the request.
	Sent bool
	// Stream and Code are set for an HTTP/2 stream error, which client-go words differently. Text is then its cause.
	Stream uint32
	Code   http2.ErrCode
}

func faultOf(err error, sent bool) fault {
	stream, reset := err.(http2.StreamError) //nolint:errorlint // client-go does not unwrap it either
	switch {
	case !reset:
		return fault{Text: err.Error(), Sent: sent}
	case stream.Cause == nil:
		return fault{Sent: sent, Stream: stream.StreamID, Code: stream.Code}
	default:
		return fault{Text: stream.Cause.Error(), Sent: sent, Stream: stream.StreamID, Code: stream.Code}
	}
}

func (f fault) err() error {
	switch {
	case f.Stream == 0:
		return errors.New(f.Text)
	case f.Text == "":
		return http2.StreamError{StreamID: f.Stream, Code: f.Code}
	default:
		return http2.StreamError{StreamID: f.Stream, Code: f.Code, Cause: errors.New(f.Text)}
	}
}

func newLine(conn net.Conn) *line { return &line{conn, bufio.NewReader(conn)} }

func (l *line) close() { _ = l.conn.Close() }

func (l *line) write(k kind, payload []byte) error {
	frame := net.Buffers{binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(payload))), payload}
	_, err := frame.WriteTo(l.conn)
	return err
}

func (l *line) writeJSON(k kind, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return l.write(k, payload)
}

// Write sends a piece of a body.
func (l *line) Write(piece []byte) (int, error) { return len(piece), l.write(data, piece) }

func (l *line) read() (kind, []byte, error) {
	const longest = 256 << 20
	var head [5]byte
	if _, err := io.ReadFull(l.reader, head[:]); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(head[1:])
	if length > longest {
		return 0, nil, errOutOfTurn
	}
	payload := make([]byte, length)
	_, err := io.ReadFull(l.reader, payload)
	return kind(head[0]), payload, err
}

// expect reads a frame of one kind into payload, which may be nil.
func (l *line) expect(want kind, payload *[]byte) error {
	got, content, err := l.read()
	if err == nil && got != want {
		return errOutOfTurn
	}
	if err == nil && payload != nil {
		*payload = content
	}
	return err
}

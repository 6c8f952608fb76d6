package client

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"virtgo.kubevirt/internal/kube/object"
)

// ReadBytes reads a path whose answer is not JSON.
func (c *Client) ReadBytes(ctx context.Context, call Call, path string, params url.Values) (answer []byte, err error) {
	err = c.get(ctx, call, path, params, func(body []byte) error {
		answer = body
		return nil
	})
	return answer, err
}

// Log returns the last lines of a container's log.
func (c *Client) Log(ctx context.Context, pod object.Ref, container string, lines int) (string, error) {
	call := Call{Step: "read the log of " + pod.String(), APIVersion: pod.APIVersion}
	log, err := c.ReadBytes(ctx, call, pod.Path()+"/log", url.Values{"container": {container}, "tailLines": {strconv.Itoa(lines)}})
	return string(log), err
}

// Forward connects to a port of a pod through the API server. It speaks the kubelet's
// WebSocket protocol, since SPDY would add to the size and start-up of every task.
func (c *Client) Forward(ctx context.Context, pod object.Ref, port int) (net.Conn, error) {
	call := Call{Step: "forward a port of " + pod.String(), APIVersion: pod.APIVersion}
	socket, err := c.Socket(ctx, call, pod.Path()+"/portforward", url.Values{"ports": {strconv.Itoa(port)}}, "v4.channel.k8s.io")
	if err != nil {
		return nil, err
	}
	return &forwarded{Conn: socket}, nil
}

// The first byte of each message names its channel. The first message of a channel only repeats the port.
const (
	dataChannel = iota
	errorChannel
)

type forwarded struct {
	*websocket.Conn
	greeted [2]bool
	// data is the rest of the message that is being read.
	data io.Reader
}

func (f *forwarded) Read(buffer []byte) (int, error) {
	for {
		if f.data == nil {
			if err := f.nextData(); err != nil {
				return 0, err
			}
		}
		count, err := f.data.Read(buffer)
		if err == io.EOF {
			f.data, err = nil, nil
		}
		if count > 0 || err != nil {
			return count, err
		}
	}
}

func (f *forwarded) nextData() error {
	for {
		_, message, err := f.NextReader()
		if websocket.IsCloseError(err, websocket.CloseNormalClosure) {
			return io.EOF
		} else if err != nil {
			return err
		}
		var channel [1]byte
		switch _, err := io.ReadFull(message, channel[:]); {
		case err != nil || channel[0] > errorChannel:
		case !f.greeted[channel[0]]:
			f.greeted[channel[0]] = true
		case channel[0] == dataChannel:
			f.data = message
			return nil
		default:
			const longest = 1024
			said, _ := io.ReadAll(io.LimitReader(message, longest)) // Part of it will do.
			return fmt.Errorf("the node reports: %s", said)
		}
	}
}

func (f *forwarded) Write(data []byte) (int, error) {
	if err := f.WriteMessage(websocket.BinaryMessage, append([]byte{dataChannel}, data...)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *forwarded) SetDeadline(deadline time.Time) error { return f.NetConn().SetDeadline(deadline) }

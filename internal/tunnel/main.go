package tunnel

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/internal/ansible"
)

// Main joins stdin and stdout to the guest's port that args name, until either side closes. It returns the exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	runner := &ansible.Runner{}
	stream, err := connect(ctx, runner, args)
	if err != nil {
		message := "virtgo.kubevirt: " + runner.Scrub(err.Error())
		fmt.Fprintln(stderr, message)
		disconnect(stdin, stdout, message)
		return 1
	}
	// KubeVirt ends every stream by dropping the connection, so only ssh can tell whether that came too soon.
	_ = stream.Stream(kubevirtclient.StreamOptions{In: stdin, Out: stdout})
	return 0
}

func connect(ctx context.Context, runner *ansible.Runner, args []string) (kubevirtclient.StreamInterface, error) {
	r, err := parseRequest(args)
	if err != nil {
		return nil, err
	}
	stream, err := r.open(ctx, runner)
	if err != nil {
		return nil, fmt.Errorf("no tunnel to port %d of %s/%s: %w", r.port, r.guest.Namespace, r.guest.Name, err)
	}
	return stream, nil
}

// disconnect gives ssh the message as a server would. With ControlPersist, which is
// Ansible's default, ssh sends its ProxyCommand's standard error to /dev/null.
func disconnect(stdin io.Reader, stdout io.Writer, message string) {
	if _, err := stdout.Write(append([]byte("SSH-2.0-virtgo.kubevirt\r\n"), disconnectPacket(message)...)); err != nil {
		return
	}
	// ssh writes before it reads, and would report a broken pipe in place of the message.
	hungUp := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		close(hungUp)
	}()
	select {
	case <-hungUp:
	case <-time.After(5 * time.Second):
	}
}

// disconnectPacket is SSH_MSG_DISCONNECT before any key exchange: RFC 4253, sections 6 and 11.1.
func disconnectPacket(message string) []byte {
	const (
		messageDisconnect    = 1
		reasonConnectionLost = 10
		blockSize            = 8
		leastPadding         = 4
		headerSize           = 5
	)
	payload := binary.BigEndian.AppendUint32([]byte{messageDisconnect}, reasonConnectionLost)
	payload = append(binary.BigEndian.AppendUint32(payload, uint32(len(message))), message...)
	payload = binary.BigEndian.AppendUint32(payload, 0) // no language tag

	padding := blockSize - (headerSize+len(payload))%blockSize
	if padding < leastPadding {
		padding += blockSize
	}
	packet := append(binary.BigEndian.AppendUint32(nil, uint32(1+len(payload)+padding)), byte(padding))
	return append(append(packet, payload...), make([]byte, padding)...)
}

package upload

import (
	"bufio"
	"net"
	"sync/atomic"
)

// batchSize is how much goes to the kernel in one system call.
const batchSize = 256 << 10

// batchingConn joins writes. TLS writes each 16 KiB record by itself, and on a fast network those calls are the limit.
type batchingConn struct {
	net.Conn
	buffer *bufio.Writer
	// more is set only while further writes are sure to follow, so that nothing is left behind in the buffer.
	more *atomic.Bool
}

func (c *batchingConn) Write(data []byte) (int, error) {
	count, err := c.buffer.Write(data)
	if err == nil && !c.more.Load() {
		err = c.buffer.Flush()
	}
	return count, err
}

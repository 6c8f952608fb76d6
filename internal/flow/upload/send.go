package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// send makes one attempt, and returns nil if the proxy accepted the image. It
// gives up when for as long as patience no data moves and no answer comes.
func (p *Proxy) send(ctx context.Context, image *Image, token string, patience time.Duration, report func(percent int64)) *Error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	body := &meter{reader: image.reader(report), size: image.Size}
	go body.watch(ctx, patience, func() { cancel(stallError{patience}) })

	failure := &Error{address: p.address, size: image.Size}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.address+uploadPath, body)
	if err != nil {
		failure.cause = err
		return failure
	}
	request.ContentLength = image.Size
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/octet-stream")
	// A refusal then arrives before the image is under way, instead of as a broken connection.
	request.Header.Set("Expect", "100-continue")

	response, err := p.client(&body.more).Do(request)
	failure.sent = body.count.Load()
	if err != nil {
		failure.cause = err
		if stall, stalled := errors.AsType[stallError](context.Cause(ctx)); stalled {
			failure.cause = stall
		}
		return failure
	}
	defer response.Body.Close()
	const longestAnswer = 2048
	answer, _ := io.ReadAll(io.LimitReader(response.Body, longestAnswer)) // the status is enough to go by
	failure.code, failure.answer = response.StatusCode, strings.TrimSpace(string(answer))
	// CDI accepts with an empty answer, and only once it has read some of the image; a web site says 200 to anything.
	if failure.code == http.StatusOK && !failure.isPage() && failure.sent > 0 {
		return nil
	}
	return failure
}

// meter counts the bytes that the transport has taken.
type meter struct {
	reader io.Reader
	size   int64
	count  atomic.Int64
	// more is set from the first read until shortly before the last.
	more atomic.Bool
}

func (m *meter) Read(buffer []byte) (int, error) {
	count, err := m.reader.Read(buffer)
	m.more.Store(m.size-m.count.Add(int64(count)) > batchSize)
	return count, err
}

// watch calls stalled when the count has stood still for as long as patience.
func (m *meter) watch(ctx context.Context, patience time.Duration, stalled func()) {
	ticker := time.NewTicker(min(patience/4, time.Second))
	defer ticker.Stop()
	count, moved := int64(0), time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if current := m.count.Load(); current != count {
				count, moved = current, now
			} else if now.Sub(moved) >= patience {
				stalled()
				return
			}
		}
	}
}

type stallError struct{ after time.Duration }

func (e stallError) Error() string {
	return fmt.Sprintf("no data moved and no answer came for %.0f s (stuck_timeout)", e.after.Seconds())
}

package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"virtgo.kubevirt/internal/kube/object"
)

// Event is one change that a watch saw.
type Event struct {
	Type   watch.EventType
	Object object.Object
}

// watchLifetime is how long the server keeps one watch open. It is short so that
// a connection which died silently costs little, and credentials get renewed.
const watchLifetime = 30 * time.Second

// Watch passes each change after resourceVersion to handle, bookmarks included,
// until the stream ends. It returns nil when the server closed it in order, and
// does not retry: the caller knows where to resume.
func (c *Client) Watch(ctx context.Context, query object.Query, resourceVersion string, handle func(Event)) error {
	if err := query.Validate(); err != nil {
		return err
	}
	params := query.Params()
	params.Set("watch", "true")
	params.Set("allowWatchBookmarks", "true")
	params.Set("resourceVersion", resourceVersion)
	params.Set("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds())))

	bounded, cancel := context.WithTimeout(ctx, watchLifetime+watchLifetime/4)
	defer cancel()
	observed, seen := observe(bounded)
	// A server accepts a watch at once, so one that does not is given up like any other request.
	impatience := time.AfterFunc(c.connection.RequestTimeout, cancel)
	stream, err := c.request(http.MethodGet, query.CollectionPath(query.Namespace), params).Stream(observed)
	if !impatience.Stop() && err != nil {
		err = context.DeadlineExceeded
	}
	if err == nil {
		err = readEvents(stream, handle)
		_ = stream.Close() // nothing was written, so nothing can be lost
	}
	if err != nil {
		return c.explain(ctx, Call{Step: "watch " + query.String(), APIVersion: query.APIVersion}, seen, err)
	}
	return nil
}

func readEvents(stream io.Reader, handle func(Event)) error {
	decoder := json.NewDecoder(stream)
	for {
		var frame struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := decoder.Decode(&frame); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if frame.Type == watch.Error {
			var status metav1.Status
			if err := json.Unmarshal(frame.Object, &status); err != nil {
				return errNotKubernetes
			}
			return &apierrors.StatusError{ErrStatus: status}
		}
		changed, err := decodeObject(frame.Object)
		if err != nil {
			return err
		}
		handle(Event{Type: frame.Type, Object: changed})
	}
}

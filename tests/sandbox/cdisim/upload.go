package cdisim

import (
	"context"
	"maps"
	"sync"
	"time"

	"virtgo.kubevirt/tests/sandbox/client"
)

// uploadServer is the meeting point of the proxy and the transfer that owns a claim's upload pod.
type uploadServer struct {
	// outcomes takes the proxy's account of a whole upload.
	outcomes chan uploadOutcome

	// receiving is held for the length of one upload, and guards the fields below.
	receiving sync.Mutex
	attempts  int
	bearers   map[string]bool
	// faults is the value of UploadFaults last seen, and faultsMet how many of them have been played.
	faults    string
	faultsMet int
}

type uploadOutcome struct {
	crash  bool
	record fields
	// reported is closed when the claim shows the outcome.
	reported chan struct{}
}

func (t *transfer) scheduleUploadServer(ctx context.Context) error {
	name := "cdi-upload-" + t.work.Name
	return t.schedule(ctx, name, "cdi-upload-server", fields{annUploadPod: name, annPodReady: no})
}

func (t *transfer) runUpload(ctx context.Context) error {
	key := client.ObjectKey{Name: string(t.target.UID)}
	server := &uploadServer{outcomes: make(chan uploadOutcome), bearers: map[string]bool{}}
	t.uploads.store(key, server)
	defer t.uploads.remove(key)

	if err := inOrder(ctx, t.createWorkClaim, t.scheduleUploadServer, t.createScratch, t.createContainer); err != nil {
		return err
	}
	for {
		if err := t.startContainer(ctx, fields{annPodReady: yes}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case outcome := <-server.outcomes:
			err := t.endUpload(ctx, outcome)
			close(outcome.reported)
			if err != nil || !outcome.crash {
				return err
			}
		}
		if err := t.worker.backOff(ctx); err != nil {
			return err
		}
	}
}

func (t *transfer) endUpload(ctx context.Context, outcome uploadOutcome) error {
	changes := fields{annPodReady: no}
	if outcome.crash {
		const message = "UploadServer failed: could not convert image to raw"
		// The conversion fails a moment after the client has had its answer.
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
		if err := t.worker.crash(ctx, message); err != nil {
			return err
		}
		return t.report(ctx, changes, condition(annRunning, false, reasonError, message))
	}
	maps.Copy(changes, outcome.record)
	if err := t.finish(ctx, "Upload Complete", changes, fields{annPrime: nil}); err != nil {
		return err
	}
	t.inform(ctx, t.work, "UploadSucceeded", "Upload Successful")
	return nil
}

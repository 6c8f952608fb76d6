package export

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/virt/exports"
)

const (
	chunkSize = 256 << 10
	// mostRepeats bounds the attempts that receive data and get no further than an earlier one.
	mostRepeats = 3
)

// download fills the partial file. It goes on after a passing fault, until nothing new has come for stuck_timeout.
func (j *job) download(ctx context.Context) error {
	timeout, stuck := j.Waiting.Limits()
	patience := max(cmp.Or(stuck, timeout), time.Second)
	var furthest int64
	var failingSince time.Time
	for failures, repeats := 1, 0; ; failures++ {
		received := j.out.BytesReceived
		err := j.attempt(ctx, patience)
		if err == nil {
			return j.confirm(ctx)
		}
		if j.file.size > furthest || failingSince.IsZero() {
			furthest, failingSince, failures = j.file.size, time.Now(), 1
		} else if j.out.BytesReceived > received {
			repeats++
		}
		_, passing := errors.AsType[passingError](err)
		passing = passing || j.out.Attempts > 0 && client.IsOutage(err)
		if passing && repeats < mostRepeats && time.Since(failingSince) < patience && client.Sleep(ctx, client.Backoff(failures)) == nil {
			continue
		}
		if ctx.Err() != nil {
			err = errors.New("the task was interrupted")
		}
		if j.out.Attempts == 0 {
			return err
		}
		return fmt.Errorf("cannot download %s: %w", j.source.ref, err)
	}
}

func (j *job) attempt(ctx context.Context, patience time.Duration) error {
	if j.export != nil {
		if err := j.recheck(ctx); err != nil {
			return err
		}
	}
	served, err := j.serve(ctx)
	if err != nil {
		return err
	}
	c, err := j.connect(served)
	if err != nil {
		return err
	}
	// KubeVirt ends the server's pod when it sees another user of the PVC. So a PVC is known to be unchanged only while that pod lasts.
	version := served.pod.UID()
	if j.source.frozen {
		version = j.source.object.UID()
	}
	if err := j.file.resume(version+"/"+j.source.pvc+"/"+string(j.opts.Format), j.opts.Format == exports.Raw); err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := passingError{fmt.Errorf("no data came for %.0f s (stuck_timeout)", patience.Seconds())}
	watchdog := time.AfterFunc(patience, func() { cancel(stall) })
	defer watchdog.Stop()
	j.out.Attempts++
	err = j.fetch(ctx, c, served, func() { watchdog.Reset(patience) })
	if err != nil && errors.Is(context.Cause(ctx), stall) {
		return stall
	}
	return err
}

// confirm fails a whole download if the disk has got a user meanwhile, who may have written to it.
func (j *job) confirm(ctx context.Context) error {
	err := j.recheck(ctx)
	if _, used := errors.AsType[inUseError](err); used {
		return fmt.Errorf("the disk may have changed during the download: %w", err)
	}
	if err != nil {
		j.Warnf("it is not certain that the disk stayed unused during the download: %v", err)
	}
	return nil
}

func (j *job) fetch(ctx context.Context, c *connection, served server, moved func()) error {
	response, err := c.ask(ctx, http.MethodGet, j.opts.Format, j.file.size)
	if refusal, _ := errors.AsType[refusalError](err); refusal.code == http.StatusRequestedRangeNotSatisfiable {
		return cmp.Or(j.file.restart(), error(passingError{err}))
	}
	if err != nil {
		return j.noteFailure(c, err)
	}
	defer response.Body.Close()
	j.out.Route = c.route
	total, err := j.align(ctx, response, served)
	if err != nil {
		return err
	}
	if err := j.receive(response.Body, total, moved); err != nil {
		return err
	}
	if j.opts.Format == exports.Gzip {
		return j.checkTrailer(ctx, c)
	}
	if j.file.size != total {
		return passingError{fmt.Errorf("the answer ended after %d of %d bytes", j.file.size, total)}
	}
	return nil
}

// align makes sure that an answer goes on where the file ends, and returns the size of the whole, or -1.
func (j *job) align(ctx context.Context, response *http.Response, served server) (total int64, err error) {
	if response.StatusCode == http.StatusOK {
		if response.ContentLength < 0 && j.opts.Format == exports.Raw {
			return 0, errors.New("the answer does not say how large the disk is, so a cut could not be noticed")
		}
		return response.ContentLength, j.file.restart()
	}
	var first, last int64
	span := response.Header.Get("Content-Range")
	if _, err := fmt.Sscanf(span, "bytes %d-%d/%d", &first, &last, &total); err != nil || first != j.file.size {
		return 0, fmt.Errorf("the export server was asked for the bytes from %d on, and sent %q", j.file.size, span)
	}
	// The external link leads to whichever pod there is now.
	pod, err := j.serverPod(ctx)
	if err == nil && pod.UID() != served.pod.UID() {
		err = passingError{errors.New("the export's pod has been replaced")}
	}
	return total, err
}

func (j *job) receive(body io.Reader, total int64, moved func()) error {
	chunk := make([]byte, chunkSize)
	for reported := (time.Time{}); ; {
		var filled int
		var err error
		for filled < len(chunk) && err == nil {
			var count int
			count, err = body.Read(chunk[filled:])
			filled += count
			moved()
		}
		j.out.BytesReceived += int64(filled)
		if err := j.file.append(chunk[:filled]); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return passingError{fmt.Errorf("the connection broke after %s: %w", share(j.file.size, total), err)}
		}
		if time.Since(reported) > time.Second {
			reported = time.Now()
			j.Progress(fmt.Sprintf("%s: downloaded %s", j.source.ref, share(j.file.size, total)))
		}
	}
}

func share(done, total int64) string {
	if total <= 0 {
		return mebibytes(done)
	}
	return fmt.Sprintf("%s of %s (%d%%)", mebibytes(done), mebibytes(total), 100*done/total)
}

// checkTrailer compares the size at the end of a gzip file with the disk's. The
// server ends the stream in good form also when it has failed to read the whole disk.
func (j *job) checkTrailer(ctx context.Context, c *connection) error {
	response, err := c.ask(ctx, http.MethodHead, exports.Raw, 0)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	trailer := make([]byte, 4)
	// A missing end is a hole, and so zeros.
	if _, err := j.file.ReadAt(trailer, max(0, j.file.size-int64(len(trailer)))); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if j.file.size == 0 || binary.LittleEndian.Uint32(trailer) != uint32(response.ContentLength) {
		return passingError{fmt.Errorf("the gzip stream does not hold the disk's %d bytes", response.ContentLength)}
	}
	return nil
}

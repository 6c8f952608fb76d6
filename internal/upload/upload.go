// Package upload streams a local disk image into a volume through CDI's upload proxy.
package upload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/wait"
)

// Upload sends one image into a volume that exists. CDI cannot resume a transfer, so each attempt starts from the first byte.
type Upload struct {
	Task    *ansible.Task
	Client  *cluster.Client
	Volume  *storage.Manager
	Request storage.Request
	Waits   wait.Options
	Image   *Image
	Proxy   *Proxy

	// Attempts counts the requests to the proxy.
	Attempts int
	// Delivered tells that the image has, or may have, reached the upload server.
	Delivered bool

	// deadline moves on by the length of each transfer: wait_timeout limits the waiting, not the sending.
	deadline time.Time
	failures map[remedy]int
	// absentSince is when the upload server was first found not to be there.
	absentSince time.Time
}

// Run waits for the upload server, sends the image, and with a wait sees the volume filled.
func (u *Upload) Run(ctx context.Context) (wait.Verdict, error) {
	timeout, _ := u.Waits.Limits()
	u.deadline, u.failures = time.Now().Add(timeout), map[remedy]int{}

	var failure *Error
	for {
		judge := u.Volume.NewJudge()
		verdict, err := u.Volume.Await(ctx, u.waiter(timeout), u.Request, judge)
		switch {
		case err != nil && failure != nil:
			return verdict, fmt.Errorf("%w; before that, %w", err, failure)
		case err != nil || u.Volume.Filled():
			return verdict, err
		}
		judge.Sent(u.Volume.Volume)
		if failure, err = u.attempt(ctx); err != nil {
			return verdict, err
		}
		if failure == nil {
			return u.accepted(ctx, judge, timeout)
		}
		if ctx.Err() != nil {
			return verdict, fmt.Errorf("interrupted while uploading %s; running the task again starts it afresh", u.Image.Path)
		}
		if failure.remedy() == readPhase {
			return u.finishedBefore(ctx, judge, failure)
		}

		retry := u.mayRetry(failure.remedy())
		if retry {
			u.progress(fmt.Sprintf("trying again, because %v", failure))
			_ = cluster.Sleep(ctx, cluster.Backoff(u.Attempts+1)) // the read reports an interruption
		}
		if err := u.Volume.Read(ctx, storage.DataVolumeOptional); err != nil {
			return verdict, fmt.Errorf("%w; before that, %w", err, failure)
		}
		if !retry && !u.Volume.Filled() {
			return verdict, u.explain(failure)
		}
	}
}

func (u *Upload) attempt(ctx context.Context) (*Error, error) {
	token, err := u.token(ctx)
	if err != nil {
		return nil, err
	}
	u.Attempts++
	started := time.Now()
	failure := u.Proxy.send(ctx, u.Image, token, u.patience(), func(percent int64) {
		u.progress(fmt.Sprintf("sent %d%% of %s", percent, u.Image.describeSize()))
	})
	// Attempts that are repeated until the deadline must not push it along.
	if failure == nil || failure.remedy() == retryOnce || failure.remedy() == retryFew {
		u.deadline = u.deadline.Add(time.Since(started))
	}
	if failure == nil || failure.unanswered() {
		u.Delivered = true
		u.Task.MarkChanged()
	}
	return failure, nil
}

// token asks for a new one each time, since they last five minutes.
func (u *Upload) token(ctx context.Context) (string, error) {
	requests := cluster.Resource{APIVersion: "upload.cdi.kubevirt.io/v1beta1", Kind: "UploadTokenRequest", Plural: "uploadtokenrequests"}
	ref := requests.Named(u.Volume.Ref().Namespace, u.Volume.Ref().Name)
	body := ref.Stub()
	body.Set(ref.Name, "spec", "pvcName")
	reply, err := u.Client.Create(ctx, ref, body, cluster.WriteOptions{})
	if err != nil {
		return "", err
	}
	token := reply.Object.String("status", "token")
	if token == "" {
		return "", errors.New("CDI answered the request for an upload token without one")
	}
	u.Task.Mask(token)
	return token, nil
}

func (u *Upload) mayRetry(remedy remedy) bool {
	const few = 3
	u.failures[remedy]++
	if remedy != retryWhileStarting {
		u.absentSince = time.Time{}
	} else if u.absentSince.IsZero() {
		u.absentSince = time.Now()
	}
	switch remedy {
	case retryOnce:
		return u.failures[remedy] == 1
	case retryFew:
		return u.failures[remedy] <= few
	case retryWhileStarting:
		return time.Now().Before(u.deadline) && time.Since(u.absentSince) < u.patience()
	case retryWhileBusy:
		return time.Now().Before(u.deadline)
	default:
		return false
	}
}

func (u *Upload) accepted(ctx context.Context, judge *storage.Judge, timeout time.Duration) (wait.Verdict, error) {
	if !u.Waits.Wait {
		return wait.Verdictf(wait.Pending, "the image was accepted, and CDI is processing it"), nil
	}
	return u.Volume.Await(ctx, u.waiter(timeout), u.Request, judge)
}

// finishedBefore gives the phase a moment to catch up with an upload server that says it is done.
func (u *Upload) finishedBefore(ctx context.Context, judge *storage.Judge, failure *Error) (wait.Verdict, error) {
	const lag = 30 * time.Second
	verdict, err := u.Volume.Await(ctx, u.waiter(min(lag, u.patience())), u.Request, judge)
	if err != nil {
		return verdict, fmt.Errorf("%w, but then: %w", u.explain(failure), err)
	}
	return verdict, nil
}

func (u *Upload) explain(failure *Error) error {
	tries := ""
	if u.Attempts > 1 {
		tries = fmt.Sprintf(" in %d attempts", u.Attempts)
	}
	return fmt.Errorf("cannot upload %s into %s%s: %w", u.Image.Path, u.Volume.Ref(), tries, failure)
}

// waiter has what is left of wait_timeout, or longest if that is less.
func (u *Upload) waiter(longest time.Duration) *wait.Waiter {
	options := u.Waits
	options.WaitTimeout = max(0, int(math.Ceil(min(time.Until(u.deadline), longest).Seconds())))
	return wait.Start(options, u.Task.Progress)
}

// patience is how long nothing may move.
func (u *Upload) patience() time.Duration {
	timeout, stuck := u.Waits.Limits()
	if stuck == 0 {
		return max(timeout, time.Second)
	}
	return stuck
}

func (u *Upload) progress(line string) {
	if u.Waits.Progress {
		u.Task.Progress(u.Volume.Ref().String() + ": " + line)
	}
}

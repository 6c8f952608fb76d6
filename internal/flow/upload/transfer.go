package upload

import (
	"context"
	"fmt"
	"math"
	"time"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/disks"
)

// transfer sends one image into a volume that exists. CDI cannot resume a transfer, so each attempt starts from the first byte.
type transfer struct {
	*job
	image *Image
	proxy *Proxy
	// delivered tells that the image has, or may have, reached the upload server.
	delivered bool

	// deadline moves on by the length of each transfer: wait_timeout limits the waiting, not the sending.
	deadline time.Time
	failures map[remedy]int
	// absentSince is when the upload server was first found not to be there.
	absentSince time.Time
}

// run waits for the upload server, sends the image, and with a wait sees the volume filled.
func (u *transfer) run(ctx context.Context) (verdict.Verdict, error) {
	timeout, _ := u.Waiting.Limits()
	u.deadline, u.failures = time.Now().Add(timeout), map[remedy]int{}

	var failure *Error
	for {
		judge := u.NewJudge()
		verdict, err := u.Await(ctx, u.waiter(timeout), u.request, judge)
		switch {
		case err != nil && failure != nil:
			return verdict, fmt.Errorf("%w; before that, %w", err, failure)
		case err != nil || u.Filled():
			return verdict, err
		}
		judge.Sent(u.Volume)
		if failure, err = u.attempt(ctx); err != nil {
			return verdict, err
		}
		if failure == nil {
			return u.accepted(ctx, judge, timeout)
		}
		if ctx.Err() != nil {
			return verdict, fmt.Errorf("interrupted while uploading %s; running the task again starts it afresh", u.image.Path)
		}
		if failure.remedy() == readPhase {
			return u.finishedBefore(ctx, judge, failure)
		}

		retry := u.mayRetry(failure.remedy())
		if retry {
			u.progress(fmt.Sprintf("trying again, because %v", failure))
			_ = client.Sleep(ctx, client.Backoff(u.out.Attempts+1)) // the read reports an interruption
		}
		if err := u.Read(ctx, volume.DataVolumeOptional); err != nil {
			return verdict, fmt.Errorf("%w; before that, %w", err, failure)
		}
		if !retry && !u.Filled() {
			return verdict, u.explain(failure)
		}
	}
}

func (u *transfer) attempt(ctx context.Context) (*Error, error) {
	token, err := u.Virt.UploadToken(ctx, u.Ref())
	if err != nil {
		return nil, err
	}
	u.Mask(token)
	u.out.Attempts++
	started := time.Now()
	failure := u.proxy.send(ctx, u.image, token, u.patience(), func(percent int64) {
		u.progress(fmt.Sprintf("sent %d%% of %s", percent, u.image.describeSize()))
	})
	// Attempts that are repeated until the deadline must not push it along.
	if failure == nil || failure.remedy() == retryOnce || failure.remedy() == retryFew {
		u.deadline = u.deadline.Add(time.Since(started))
	}
	if failure == nil || failure.unanswered() {
		u.delivered = true
		u.RecordUnknown(u.Ref().String())
	}
	return failure, nil
}

func (u *transfer) mayRetry(remedy remedy) bool {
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

func (u *transfer) accepted(ctx context.Context, judge *disks.Judge, timeout time.Duration) (verdict.Verdict, error) {
	if !u.Waiting.Wait {
		return verdict.Pendingf("the image was accepted, and CDI is processing it"), nil
	}
	return u.Await(ctx, u.waiter(timeout), u.request, judge)
}

// finishedBefore gives the phase a moment to catch up with an upload server that says it is done.
func (u *transfer) finishedBefore(ctx context.Context, judge *disks.Judge, failure *Error) (verdict.Verdict, error) {
	const lag = 30 * time.Second
	verdict, err := u.Await(ctx, u.waiter(min(lag, u.patience())), u.request, judge)
	if err != nil {
		return verdict, fmt.Errorf("%w, but then: %w", u.explain(failure), err)
	}
	return verdict, nil
}

func (u *transfer) explain(failure *Error) error {
	tries := ""
	if u.out.Attempts > 1 {
		tries = fmt.Sprintf(" in %d attempts", u.out.Attempts)
	}
	return fmt.Errorf("cannot upload %s into %s%s: %w", u.image.Path, u.Ref(), tries, failure)
}

// waiter has what is left of wait_timeout, or longest if that is less.
func (u *transfer) waiter(longest time.Duration) *wait.Waiter {
	options := u.Waiting
	options.WaitTimeout = max(0, int(math.Ceil(min(time.Until(u.deadline), longest).Seconds())))
	return u.Within(options).Waiter
}

// patience is how long nothing may move.
func (u *transfer) patience() time.Duration {
	timeout, stuck := u.Waiting.Limits()
	if stuck == 0 {
		return max(timeout, time.Second)
	}
	return stuck
}

func (u *transfer) progress(line string) { u.Progress(u.Ref().String() + ": " + line) }

package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/serial"
	"virtgo.kubevirt/internal/virt/status"
)

// linger is how long the last input gets to reach the guest. KubeVirt drops what it has not passed on when the connection ends.
const linger = 500 * time.Millisecond

// Transcript is how a dialog went. It is meaningful after a failure too.
type Transcript struct {
	// The last lines that the console printed during the task, without control characters, and with secrets and all that was sent masked.
	ConsoleLog string `json:"console_log"`
	// How many steps were finished.
	StepsDone int `json:"steps_done"`
	task.Timing
}

// Talk waits until the guest runs, and plays the script on its serial console, all within wait_timeout.
func Talk(ctx context.Context, t *task.Task, opts DialogOptions, script Script, out *Transcript) error {
	defer func() { out.Timing = t.Timing() }()
	timeout, _ := t.Waiting.Limits()
	deadline := time.Now().Add(timeout)
	vmi, err := awaitConsole(ctx, t, opts.GuestOptions)
	if err != nil {
		return err
	}
	subject := "console of " + opts.VMI().String()
	if t.CheckMode {
		if slices.ContainsFunc(script, func(m move) bool { return m.keys != "" }) {
			t.RecordUnknown(subject)
		}
		return nil
	}
	sources := secretSources(ctx, t, vmi)
	console, err := t.Virt.Console(ctx, opts.VMI())
	if err != nil {
		return err
	}
	defer console.Close()
	defer context.AfterFunc(ctx, func() { console.Close() })()
	if err := console.SetDeadline(deadline); err != nil {
		return err
	}

	s := &session{console: console}
	err = s.play(script, func(step int) { t.Progress(fmt.Sprintf("%s: step %d of %d", subject, step, len(script))) })
	if s.typed {
		t.RecordUnknown(subject)
	}
	if err == nil && script[len(script)-1].keys != "" {
		_ = client.Sleep(ctx, linger)
	}
	const shownLines = 100
	out.StepsDone, out.ConsoleLog = s.done, serial.Tail(mask(t, serial.HideEchoes(s.heard, opts.Inputs()), sources), shownLines)
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at step %d of %d on the %s, %s; %s",
		ending(ctx, err, timeout), s.done+1, len(script), subject, script[s.done].aim(opts.Inputs()), lastWords(out.ConsoleLog))
}

func awaitConsole(ctx context.Context, t *task.Task, guest GuestOptions) (object.Object, error) {
	vmi, err := t.GuestOf(ctx, guest.Ref())
	if err == nil && !t.CheckMode {
		vmi, err = t.Until(ctx, guest.VMI(), vmi, "run", func(vmi object.Object) verdict.Verdict {
			if status.Phase(vmi) == kubevirtv1.Running && !vmi.Deleting() {
				return verdict.Donef("it runs")
			}
			return status.VMIReady(vmi)
		})
	}
	switch {
	case err != nil:
		return nil, err
	case status.Paused(vmi):
		return nil, fmt.Errorf("%s is paused, so it cannot answer; unpause it first", guest.VMI())
	case serial.Attached(vmi) != nil:
		return nil, fmt.Errorf("cannot talk to %s: %w", guest.VMI(), serial.Attached(vmi))
	}
	return vmi, nil
}

func ending(ctx context.Context, err error, timeout time.Duration) string {
	switch network, _ := errors.AsType[net.Error](err); {
	case ctx.Err() != nil:
		return "interrupted"
	case network != nil && network.Timeout():
		return fmt.Sprintf("timed out after %.0f s", timeout.Seconds())
	default:
		return "disconnected (somebody else took the console, the guest stopped or moved, or the network failed)"
	}
}

func (m move) aim(inputs []string) string {
	if m.Expect == "" {
		return "while sending"
	}
	return fmt.Sprintf("waiting for %q", serial.HideEchoes(m.Expect, inputs))
}

func lastWords(log string) string {
	if strings.TrimSpace(log) == "" {
		return `the console said nothing; a prompt from before the task is not repeated unless a step presses Enter with send: ""`
	}
	const lines, most = 3, 300
	return fmt.Sprintf("the console last said %q", serial.TailBytes(serial.Tail(log, lines), most))
}

// Package console reads a guest's serial console and screen, and types into the console.
package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/serial"
	"virtgo.kubevirt/internal/virt/status"
)

const (
	// A failure shows this much of the console, and spends this long on getting it.
	evidenceLines, evidenceBytes = 40, 8 << 10
	evidencePatience             = 5 * time.Second
	// leadIn is how many more lines are read than shown, so that a secret which starts among them is known.
	leadIn = 60
)

// Log returns the last lines of a VMI's serial console, cleaned and masked. It disturbs nobody who is connected.
func Log(ctx context.Context, t *task.Task, vmi object.Object, lines int) (string, error) {
	pods, err := t.Client.List(ctx, serial.Launchers(vmi))
	if err != nil {
		return "", err
	}
	pod, err := serial.LogPod(vmi, pods.Items)
	if err != nil {
		return "", fmt.Errorf("%s has no console log: %w", vmi.Title(), err)
	}
	raw, err := t.Client.Log(ctx, object.Pods.Named(pod.Namespace(), pod.Name()), serial.LogContainer, lines+leadIn)
	if raw == "" || err != nil {
		return "", err
	}
	return serial.Tail(mask(t, serial.Clean(raw), secretSources(ctx, t, vmi)), lines), nil
}

// secretSources returns the VMI, and those of its Secrets that the identity may read.
func secretSources(ctx context.Context, t *task.Task, vmi object.Object) []object.Object {
	sources := []object.Object{vmi}
	for _, name := range serial.SecretNames(vmi) {
		if secret, _ := t.Client.Get(ctx, object.Secrets.Named(vmi.Namespace(), name)); secret != nil {
			sources = append(sources, secret)
		}
	}
	return sources
}

// mask also serves the modules that have no mask_secrets.
func mask(t *task.Task, clean string, sources []object.Object) string {
	if t.Given("mask_secrets") && !t.Redactor.MasksSecrets() {
		return redact.WithoutCredentials(clean)
	}
	return t.Scrub(t.Redactor.Text(clean, sources...))
}

// Evidence is what a failed wait for one guest adds to the result.
type Evidence struct {
	// The last lines of the guest's serial console, with secrets masked. Returned by a failed
	// wait for a guest, if the identity may list pods and read their logs.
	ConsoleLog string `json:"console_log,omitzero"`
}

// Sample is what a failed wait for several guests adds to the result.
type Sample struct {
	Evidence
	// The VMI that `console_log` is from, as `namespace/name`: the first that the wait failed on and that has a log.
	ConsoleLogFrom string `json:"console_log_from,omitzero"`
}

// WaitFailed tells whether err is a wait that ended short of its goal, rather than a failed request.
func WaitFailed(err error) bool {
	_, failed := errors.AsType[*wait.Error](err)
	return failed
}

// Gather returns the console of the first of these VMs, VMIs, pools and replica sets that has one. Other kinds cost
// no request. It never fails: the wait's own error matters more.
func Gather(ctx context.Context, t *task.Task, unready ...object.Object) Sample {
	ctx, cancel := context.WithTimeout(ctx, evidencePatience)
	defer cancel()
	for _, subject := range unready {
		for _, guest := range guestsOf(ctx, t, subject) {
			vmi, _ := t.Client.Get(ctx, virt.VMIs.Named(guest.Namespace(), guest.Name()))
			if vmi == nil {
				continue
			}
			if log, _ := Log(ctx, t, vmi, evidenceLines); log != "" {
				return Sample{Evidence{serial.TailBytes(log, evidenceBytes)}, vmi.Namespace() + "/" + vmi.Name()}
			}
		}
	}
	return Sample{}
}

// guestsOf returns a VM or VMI itself, and the first few unready members of a pool or replica set.
func guestsOf(ctx context.Context, t *task.Task, subject object.Object) []object.Object {
	if kind := subject.GroupKind(); kind == "VirtualMachine.kubevirt.io" || kind == "VirtualMachineInstance.kubevirt.io" {
		return []object.Object{subject}
	}
	query, hasMembers := status.MembersOf(subject)
	if !hasMembers || query.Resource == object.Pods {
		return nil
	}
	ready := status.VMReady
	if query.Resource == virt.VMIs {
		ready = status.VMIReady
	}
	const mostTried = 5
	members, _ := t.Client.Find(ctx, query)
	members = slices.DeleteFunc(members, func(member object.Object) bool { return ready(member).State == verdict.Done })
	return members[:min(len(members), mostTried)]
}

package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// sequence is the run of one seed, in a namespace of its own.
type sequence struct {
	t      *testing.T
	h      *harness.Harness
	proxy  *faultproxy.Proxy
	random *rand.Rand

	now    state
	ledger *ledger
	// playbook holds, by a VM's name, the options of kubevirt_vm that describe it.
	playbook map[string]args
	events   []*event
}

// event is a step and all that is known of it.
type event struct {
	*step
	predicted *harness.Result
	// result is nil if the task was killed.
	result        *harness.Result
	before, after state
}

func newSequence(t *testing.T, seed int) *sequence {
	h := harness.New(t)
	kubeconfig, version := h.Kubeconfig, "the cluster's KubeVirt"
	if seed%4 == 0 {
		// Only a service account of the namespace is told that version.
		h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {sandbox.virtgo.kubevirt/version: "1.4"}}`)
		kubeconfig, version = h.ServiceAccount(harness.Allow("*", "*", "*")).Kubeconfig, "KubeVirt 1.4"
	}
	s := &sequence{
		t: t, h: h, proxy: faultproxy.Start(t, kubeconfig, faultproxy.PlainHTTP), random: rand.New(rand.NewPCG(uint64(seed), 0)),
		ledger: newLedger(), playbook: map[string]args{},
	}
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Logf("%s=%d runs these steps again, on %s. Their objects are in the namespace %s.\n%s", seedsVariable, seed, version, h.Namespace, s.history())
		}
	})
	return s
}

// advance takes one step, and ends the test if that breaks a rule.
func (s *sequence) advance() *event {
	e := &event{step: s.choose(), before: s.now, after: s.now}
	s.events = append(s.events, e)

	s.proxy.Forget()
	e.predicted = s.h.Run(e.module, e.args, harness.Through(s.proxy), harness.Check)
	require.Empty(s.t, s.proxy.Requests().Writes().Lines(), "check mode wrote to the cluster")
	e.result = s.run(e.step)
	if len(s.proxy.Requests().Writes()) > 0 {
		e.after = awaitRest(s.t, s.h)
	}

	s.ledger.noteCopies(e)
	if faults := judge(e, s.ledger); faults != nil {
		s.t.Fatalf("step %d:\n%s", len(s.events), strings.Join(faults, "\n"))
	}
	s.ledger.noteWrites(e.after)
	s.now = e.after
	return e
}

// run returns nil if the task was killed.
func (s *sequence) run(step *step) *harness.Result {
	if step.killAfter == 0 {
		return s.h.Run(step.module, step.args, harness.Through(s.proxy))
	}
	return s.h.RunUntilWrite(s.proxy, step.killAfter, step.module, step.args)
}

func (s *sequence) history() string {
	var text strings.Builder
	for i, e := range s.events {
		fmt.Fprintf(&text, "%2d. %s\n      %s\n", i+1, e.step, e.outcome())
	}
	return text.String()
}

func (e *event) ending() ending {
	switch {
	case e.result == nil:
		return killed
	case e.result.Bool("failed"):
		return refused
	case e.result.Bool("changed"):
		return changed
	default:
		return unchanged
	}
}

func (e *event) outcome() string {
	if e.result == nil {
		return fmt.Sprintf("killed after write %d", e.killAfter)
	}
	parts := []string{string(e.ending())}
	for _, key := range listKeys {
		if names := listed(e.result, key); names != nil {
			parts = append(parts, fmt.Sprint(key, ": ", names))
		}
	}
	if e.ending() == refused {
		parts = append(parts, e.result.Msg())
	}
	return strings.Join(append(parts, e.result.Warnings()...), "; ")
}

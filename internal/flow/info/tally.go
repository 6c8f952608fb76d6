package info

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

// mostNamed is how many unready matches a message names.
const mostNamed = 5

type judged struct {
	match   object.Object
	verdict verdict.Verdict
}

// tally is how a set of matches stands.
type tally struct {
	total int
	// unready has the worst first.
	unready []judged
}

func tallyOf(matches []object.Object, judge func(object.Object) verdict.Verdict) tally {
	t := tally{total: len(matches)}
	for _, match := range matches {
		if standing := judge(match); standing.State != verdict.Done {
			t.unready = append(t.unready, judged{match, standing})
		}
	}
	slices.SortStableFunc(t.unready, func(a, b judged) int { return cmp.Compare(b.verdict.State, a.verdict.State) })
	return t
}

// verdict judges the set: count of them must be ready, or all if count is nil.
func (t tally) verdict(count *int) verdict.Verdict {
	needed, ready := t.total, t.total-len(t.unready)
	if count != nil {
		needed = *count
	}
	switch {
	case t.total == 0:
		return verdict.Pendingf("nothing matches")
	case ready >= needed:
		return verdict.Donef("%d of %d are ready", ready, t.total)
	case t.total == 1 && count == nil:
		return t.unready[0].verdict
	}

	broken := 0
	for _, entry := range t.unready {
		if entry.verdict.State != verdict.Pending {
			broken++
		}
	}
	state := verdict.Pending
	switch {
	case count == nil:
		state = t.unready[0].verdict.State
	// With too few matches more are expected; with enough, the broken ones are in the way unless they get replaced.
	case t.total >= needed && t.total-broken < needed:
		state = verdict.Stuck
	}
	return verdict.Of(state, "%d of the %d needed are ready, among %d matching%s", ready, needed, t.total, t.describeUnready()).
		At(strconv.Itoa(ready))
}

func (t tally) describeUnready() string {
	var text strings.Builder
	for _, entry := range t.unready[:min(len(t.unready), mostNamed)] {
		fmt.Fprintf(&text, "; %s: %s", entry.match.Title(), entry.verdict.Summary)
	}
	if more := len(t.unready) - mostNamed; more > 0 {
		fmt.Fprintf(&text, "; and %d more", more)
	}
	return text.String()
}

// worst returns the unready matches that a message names.
func (t tally) worst() []object.Object {
	var matches []object.Object
	for _, entry := range t.unready[:min(len(t.unready), mostNamed)] {
		matches = append(matches, entry.match)
	}
	return matches
}

package converge

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/view"
)

// maxRounds bounds how often a write is computed again after losing a race.
// Each lost race is another writer's success, so even many forks stay below it.
const maxRounds = 40

// Goal is what a task wants of one object.
type Goal struct {
	Ref cluster.Ref
	// Plan returns the write that is needed, or nil for none. stored is nil when
	// the object is missing. Plan is called again after a lost race, so it must
	// neither change stored nor report anything.
	Plan func(stored object.Object) (*Write, error)
	// Known, if set, is a recent read that spares the first GET. It may point to
	// a nil Object, for one known to be missing.
	Known *object.Object
	// Generated says that the name was made up, so that an object which already
	// has it is somebody else's.
	Generated bool
	// Hint, if set, advises on a field path that the cluster calls unknown.
	Hint func(path string) string
}

// Apply brings one object to its goal.
func (w *Writer) Apply(ctx context.Context, goal Goal) (Outcome, error) {
	run := application{Writer: w, goal: goal}
	var err error
	for round := range maxRounds {
		if round > 1 && cluster.Sleep(ctx, cluster.Backoff(round-1)/4) != nil {
			break
		}
		if err = run.round(ctx, round == 0); !run.lostRace(err) {
			break
		}
	}
	if hidesSuccess(err) && run.arrived(ctx) {
		err = nil
	}
	if run.unverified && !cluster.AsError(err).Unanswered {
		err = outcomeUnknown(err)
	}
	run.report()
	return run.outcome, err
}

// application is the state of one Apply.
type application struct {
	*Writer
	goal    Goal
	outcome Outcome
	// effective is the first write that took, or may have taken, effect.
	effective *Write
	// unverified is set from the loss of a write's reply until the object is seen again.
	unverified bool
}

// hidesSuccess reports a refusal that may be due to an earlier attempt having worked. Admission comes
// before the check for an existing object, so a create sent again can meet the quota that it has filled.
func hidesSuccess(err error) bool {
	failure := cluster.AsError(err)
	return failure.Uncertain && failure.Code != 0 && failure.Code <= http.StatusInternalServerError
}

func outcomeUnknown(err error) error {
	return fmt.Errorf("%w; the reply to an earlier write was lost, so its outcome is unknown", err)
}

// arrived reads the object once more, and reports whether nothing is left to write.
func (a *application) arrived(ctx context.Context) bool {
	stored, err := a.read(ctx, false)
	if err != nil {
		return false
	}
	a.see(stored)
	write, err := a.goal.Plan(stored)
	return write == nil && err == nil
}

func (a *application) see(stored object.Object) {
	a.guard(stored)
	a.outcome.Object, a.unverified = stored, false
}

func (a *application) round(ctx context.Context, first bool) error {
	stored, err := a.read(ctx, first)
	if err != nil {
		return err
	}
	a.see(stored)
	if a.effective == nil {
		a.outcome.Before, a.outcome.Method = stored, Updated
	}

	write, err := a.goal.Plan(stored)
	if write == nil || err != nil {
		return err
	}
	if a.effective == nil {
		a.outcome.Method = write.method
	}
	a.guard(object.Merge(a.goal.Ref.Stub(), write.body))
	if err := view.RefuseMasked(write.body); err != nil {
		return fmt.Errorf("cannot write %s: %w", a.goal.Ref, err)
	}

	// Strict validation is judged from a dry run's warnings, because the server's
	// own strict refusal quotes the whole object and gives no advice.
	if !a.CheckMode && (!write.certain || a.FieldValidation == Strict) {
		predicted, err := a.send(ctx, write, true)
		if err != nil || object.Equal(write.counted(stored), write.counted(predicted.Object)) {
			return err
		}
	}
	reply, err := a.send(ctx, write, a.CheckMode)
	if a.effective == nil && (err == nil || reply.Uncertain) {
		a.effective = write
	}
	if err == nil {
		a.outcome.Object = reply.Object
	}
	a.unverified = err != nil && reply.ReplyLost
	return err
}

func (a *application) read(ctx context.Context, first bool) (object.Object, error) {
	if a.goal.Generated && a.effective == nil {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	if first && a.goal.Known != nil {
		return *a.goal.Known, nil
	}
	return a.Client.Get(ctx, a.goal.Ref)
}

func (a *application) send(ctx context.Context, write *Write, dryRun bool) (reply cluster.Reply, err error) {
	opts := write.options
	opts.DryRun = dryRun
	switch {
	case write.patchType != "":
		reply, err = a.Client.Patch(ctx, a.goal.Ref, write.patchType, write.body, opts)
	case write.method == Replaced:
		reply, err = a.Client.Replace(ctx, a.goal.Ref, write.body, opts)
	default:
		reply, err = a.Client.Create(ctx, a.goal.Ref, write.body, opts)
	}
	a.guard(reply.Object)
	return reply, a.reportWarnings(a.goal, reply.Warnings, err)
}

// lostRace reports whether somebody else wrote, created or deleted the object since it was read.
func (a *application) lostRace(err error) bool {
	if a.goal.Generated && a.effective == nil {
		// A create can also lose a race for the namespace's quota.
		return cluster.IsOutdated(err) && cluster.AsError(err).Status.Reason == metav1.StatusReasonConflict
	}
	vanished := cluster.IsNotFound(err) && a.outcome.Object != nil && a.goal.Ref.Name == missingName(err)
	return cluster.IsOutdated(err) || vanished
}

func missingName(err error) string {
	if details := cluster.AsError(err).Status.Details; details != nil {
		return details.Name
	}
	return ""
}

func (a *application) report() {
	if a.effective == nil {
		return
	}
	before, after := a.effective.counted(a.outcome.Before), a.effective.counted(a.outcome.Object)
	switch {
	case !object.Equal(before, after):
		a.outcome.Changed = true
		a.Record(a.goal.Ref.String(), before, after)
	case a.unverified:
		a.outcome.Changed = true
		a.Recorder.MarkChanged()
	}
}

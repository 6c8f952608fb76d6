package apply

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// maxRounds bounds how often a write is computed again after losing a race.
// Each lost race is another writer's success, so even many forks stay below it.
const maxRounds = 40

// Goal is what a task wants of one object.
type Goal struct {
	Ref object.Ref
	// Plan returns the write that is needed, or nil for none. stored is nil when
	// the object is missing. Plan is called again after a lost race, so it must
	// neither change stored nor report anything.
	Plan func(stored object.Object) (*object.Write, error)
	// Known, if set, is a recent read that spares the first GET. It may point to
	// a nil Object, for one known to be missing.
	Known *object.Object
	// Generated says that the name was made up, so that an object which already
	// has it is somebody else's.
	Generated bool
	// CheckOwners drops, with a warning, the owner references that a write adds to objects
	// which do not exist. Set it where they come from the user.
	CheckOwners bool
	// Hint, if set, advises on a field path that the cluster calls unknown.
	Hint func(path string) string
	// AwaitGone, if set, waits for an object that is being deleted, so that Plan
	// can create its successor. Updating the dying one would be work lost.
	AwaitGone func(ctx context.Context, dying object.Object) error
	// Unmuted passes on the warnings that Writer.Mute picks too.
	Unmuted bool
}

// Apply brings one object to its goal.
func (w *Writer) Apply(ctx context.Context, goal Goal) (Outcome, error) {
	run := application{Writer: w, goal: goal}
	var err error
	for round := range maxRounds {
		if round > 1 && client.Sleep(ctx, client.Backoff(round-1)/4) != nil {
			break
		}
		if err = run.round(ctx, round == 0); !run.lostRace(err) {
			break
		}
	}
	if hidesSuccess(err) && run.arrived(ctx) {
		err = nil
	}
	if run.unverified && !client.AsError(err).Unanswered {
		err = outcomeUnknown(err)
	}
	run.report()
	run.notePrediction()
	return run.outcome, err
}

// application is the state of one Apply.
type application struct {
	*Writer
	goal    Goal
	outcome Outcome
	// effective is the first write that took, or may have taken, effect.
	effective *object.Write
	// unverified is set from the loss of a write's reply until the object is seen again.
	unverified bool
}

// hidesSuccess reports a refusal that may be due to an earlier attempt having worked. Admission comes
// before the check for an existing object, so a create sent again can meet the quota that it has filled.
func hidesSuccess(err error) bool {
	failure := client.AsError(err)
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
	a.Guard(stored)
	a.outcome.Object, a.unverified = stored, false
}

func (a *application) round(ctx context.Context, first bool) error {
	stored, err := a.read(ctx, first)
	if err != nil {
		return err
	}
	a.see(stored)
	if stored == nil && a.Expects(a.goal.Ref) {
		a.foresee()
		return nil
	}
	if stored.Deleting() && a.goal.AwaitGone != nil {
		if stored, err = a.outlast(ctx, stored); err != nil {
			return err
		}
	}
	if a.effective == nil {
		a.outcome.Before, a.outcome.Method = stored, object.Updated
	}

	write, err := a.goal.Plan(stored)
	if write == nil || err != nil {
		return err
	}
	if a.effective == nil {
		a.outcome.Method = write.Method
	}
	if a.goal.CheckOwners {
		if write, err = a.withoutGoneOwners(ctx, write, stored); err != nil {
			return err
		}
	}
	a.Guard(object.Merge(a.goal.Ref.Stub(), write.Body))
	if err := a.Redactor.RefuseMasked(write.Body); err != nil {
		return fmt.Errorf("cannot write %s: %w", a.goal.Ref, err)
	}

	// Strict validation is judged from a dry run's warnings, because the server's
	// own strict refusal quotes the whole object and gives no advice.
	if !a.CheckMode && (!write.Certain || a.FieldValidation == Strict) {
		predicted, err := a.send(ctx, write, true)
		if err != nil || !write.Needed(stored, predicted.Object) {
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

// outlast returns what bears the name once the dying object has gone.
func (a *application) outlast(ctx context.Context, dying object.Object) (stored object.Object, err error) {
	a.outcome.Before, a.outcome.Method = dying, object.Updated
	if err := a.Outlast(ctx, func(ctx context.Context) error { return a.goal.AwaitGone(ctx, dying) }, a.goal.Ref); err != nil {
		return nil, err
	}
	if stored, err = a.read(ctx, false); err == nil {
		a.see(stored)
	}
	return stored, err
}

func (a *application) vacated() bool {
	_, vacated := a.Changes.vacated.Load(a.goal.Ref)
	return vacated
}

func (a *application) read(ctx context.Context, first bool) (object.Object, error) {
	if a.goal.Generated && a.effective == nil || a.vacated() {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	if first && a.goal.Known != nil {
		return *a.goal.Known, nil
	}
	stored, err := a.Client.Get(ctx, a.goal.Ref)
	if a.awaitsKind(err) {
		err = nil
	}
	return stored, err
}

func (a *application) send(ctx context.Context, write *object.Write, dryRun bool) (reply client.Reply, err error) {
	if a.vacated() {
		reply.Object = write.Body
	} else {
		reply, err = a.Client.Send(ctx, a.goal.Ref, write, dryRun)
	}
	if likely := a.unjudged(write, err); likely != nil {
		reply.Object, err = likely, nil
	}
	a.Guard(reply.Object)
	return reply, a.reportWarnings(a.goal, reply.Warnings, err)
}

// lostRace reports whether somebody else wrote, created or deleted the object since it was read.
func (a *application) lostRace(err error) bool {
	if a.goal.Generated && a.effective == nil {
		// A create can also lose a race for the namespace's quota.
		return client.IsOutdated(err) && client.AsError(err).Status.Reason == metav1.StatusReasonConflict
	}
	vanished := client.IsNotFound(err) && a.outcome.Object != nil && a.goal.Ref.Name == missingName(err)
	return client.IsOutdated(err) || vanished
}

func missingName(err error) string {
	if details := client.AsError(err).Status.Details; details != nil {
		return details.Name
	}
	return ""
}

func (a *application) report() {
	if a.effective == nil {
		return
	}
	before, after := a.effective.Counted(a.outcome.Before), a.effective.Counted(a.outcome.Object)
	switch {
	case !object.Equal(before, after):
		a.outcome.Changed = true
		a.Record(a.goal.Ref.String(), before, after)
		if a.effective.Options.Subresource == "" {
			a.WarnIfManaged(a.outcome.Before, false)
		}
	case a.unverified:
		a.outcome.Changed = true
		a.RecordUnknown(a.goal.Ref.String())
	}
}

// CreateOnly is the plan that creates a missing object and leaves an existing one alone.
func CreateOnly(wanted object.Object) func(stored object.Object) (*object.Write, error) {
	return func(stored object.Object) (*object.Write, error) {
		if stored != nil {
			return nil, nil
		}
		return object.Create(wanted), nil
	}
}

package storage

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// Binding is what is known about when a claim's storage class binds.
type Binding int

// The kinds of binding.
const (
	BindingUnknown Binding = iota
	BindsAtOnce
	BindsLate
	ClassMissing
)

// Observation is what the cluster shows at one moment. Only the volume is required.
type Observation struct {
	Volume
	// Temporary is the claim that a populator fills in place of the volume's own.
	Temporary object.Object
	// Events may include those of other objects.
	Events  []object.Object
	Binding Binding
	Time    time.Time
}

// Judge decides how one wait for a volume stands. It has a memory because CDI
// has none: each restart of the worker pod erases the error that caused it.
type Judge struct {
	// Patient leaves a crash loop to the stuck clock instead of failing it at the third restart.
	Patient bool

	dataVolumeUID, claimUID string
	history                 history
	// restartsAtSend is set once an upload has been accepted.
	restartsAtSend *int64
}

// DataVolumeVerdict judges a DataVolume by itself. One that waits for its first
// consumer, for an upload or for its next checkpoint is done, and the summary says so.
func DataVolumeVerdict(dataVolume object.Object) wait.Verdict {
	volume := Volume{DataVolume: dataVolume}
	switch {
	case dataVolume.Deleting():
	case volume.phase() == cdiv1.Succeeded:
		return wait.Verdictf(wait.Done, "it is populated")
	case volume.parkedPhase() && !annotated(dataVolume, annBindNow):
		return wait.Verdictf(wait.Done, parkedSummary)
	}
	return volume.Verdict(BindingUnknown)
}

// ClaimVerdict judges a claim by itself, CDI's annotations included. A pending
// claim is done only if its class is known to bind late.
func ClaimVerdict(claim object.Object, binding Binding) wait.Verdict {
	return Volume{Claim: claim}.Verdict(binding)
}

// Verdict judges the volume as it is now, with no history and no events.
func (v Volume) Verdict(binding Binding) wait.Verdict {
	if !v.Exists() {
		return wait.Verdictf(wait.Pending, "it does not exist")
	}
	return (&Judge{Patient: true}).Judge(Observation{Volume: v, Binding: binding})
}

// BindingOf reads a StorageClass, which is nil if it does not exist.
func BindingOf(class object.Object) Binding {
	switch {
	case class == nil:
		return ClassMissing
	case class.String("volumeBindingMode") == "WaitForFirstConsumer":
		return BindsLate
	default:
		return BindsAtOnce
	}
}

// Sent tells the judge that the upload server, as it stood in before, has accepted an image.
func (j *Judge) Sent(before Volume) { j.restartsAtSend = new(before.restarts()) }

// Judge takes the next observation.
func (j *Judge) Judge(o Observation) wait.Verdict {
	if loss := j.loss(o.Volume); loss != "" {
		return wait.Verdictf(wait.Failed, "%s", loss)
	}
	o.Events = eventsAbout(o.Events, o.DataVolume, o.Claim)
	j.history.note(o)

	if o.Populated() || o.Bound() && !o.hasSource() {
		return expansion(o.Volume)
	}
	state, cause := j.fatal(o)
	if state == wait.Pending {
		if summary := j.resting(o); summary != "" {
			return wait.Verdictf(wait.Done, "%s", summary)
		}
		state, cause = j.trouble(o)
	}
	summary := standing(o.Volume)
	if cause != "" {
		summary += ": " + cause
	}
	milestone := fmt.Sprint(o.phase(), o.claimPhase(), j.history.furthest)
	return wait.Verdict{State: state, Summary: summary, Milestone: milestone}
}

// loss says how the objects that this wait began with went away, if they did.
func (j *Judge) loss(v Volume) string {
	j.dataVolumeUID, j.claimUID = cmp.Or(j.dataVolumeUID, v.DataVolume.UID()), cmp.Or(j.claimUID, v.Claim.UID())
	switch {
	case !v.Exists() || j.dataVolumeUID != v.DataVolume.UID():
		return "it was deleted"
	case j.claimUID != v.Claim.UID():
		return "its claim was deleted"
	case v.leaving():
		return "it is being deleted"
	}
	return ""
}

// fatal finds what no retry can mend. It returns Pending if there is nothing.
func (j *Judge) fatal(o Observation) (wait.State, string) {
	running := o.running()
	// Expanding the claim can mend these two, and the events stay: they count only while the fault shows.
	var incompatible string
	if o.podPhase() == "" && o.phase() != cdiv1.CloneInProgress {
		incompatible = cmp.Or(lastMessage(o.Events, "ErrIncompatiblePVC"), lastMessage(o.Events, "CloneValidationFailed"))
	}
	tooSmall := (crashed(running.Reason) || j.history.restarted) &&
		(strings.Contains(j.history.lastError, "too small to contain image") || strings.Contains(j.history.lastError, "A larger PVC is required"))
	switch {
	case o.claimPhase() == corev1.ClaimLost:
		return wait.Failed, fmt.Sprintf("the claim has lost its PersistentVolume %s", o.Claim.String("spec", "volumeName"))
	case o.phase() == cdiv1.Failed || o.Claim.Annotation(annFatalError) == "true":
		cause := cmp.Or(o.Claim.Annotation(annRunning+".message"), running.Message, j.history.lastError, "CDI gives no reason")
		return wait.Failed, cause + startAgain
	case j.restartsAtSend != nil && (o.restarts() > *j.restartsAtSend || running.Reason == reasonError):
		return wait.Failed, "the upload server failed after it had accepted the image, so the data was lost" + j.history.errorSuffix()
	case tooSmall:
		return wait.Failed, cmp.Or(lastMessage(o.Events, eventImportFailed), j.history.lastError) + needsLargerSize
	case strings.Contains(running.Message, smallerThanSource):
		return wait.Failed, running.Message + needsLargerSize
	case strings.Contains(incompatible, smallerThanSource):
		return wait.Failed, incompatible + needsLargerSize
	case incompatible != "":
		return wait.Failed, incompatible + startAgain
	}
	return wait.Pending, ""
}

const (
	smallerThanSource = "smaller than the source"
	startAgain        = "; to try again, remove the volume with state: absent"
	needsLargerSize   = "; remove the volume with state: absent and create it with a larger size"
	parkedSummary     = "it is not populated yet: its storage class binds on first use, so it waits for its first consumer"
)

// resting says why a volume that is not filled will go no further by itself, if that is so.
func (j *Judge) resting(o Observation) string {
	late := o.Binding == BindsLate || o.Binding == BindingUnknown && lastMessage(o.Events, "WaitForFirstConsumer") != ""
	unfinished := o.DataVolume != nil && o.phase() != cdiv1.Succeeded
	switch {
	case o.unclaimed() && (o.parkedPhase() || late && o.DataVolume == nil && o.filledByCDI()):
		return parkedSummary
	case o.unclaimed() && late && !unfinished:
		return "it is not bound yet: its storage class binds on first use, so it waits for its first consumer"
	case o.AwaitsUpload() && j.restartsAtSend == nil:
		return "it is ready for an upload"
	case o.phase() == cdiv1.Paused:
		return "it is not populated yet: the import is paused until its next checkpoint"
	}
	return ""
}

func (v Volume) parkedPhase() bool {
	return v.phase() == cdiv1.WaitForFirstConsumer || v.phase() == cdiv1.PendingPopulation
}

// standing gives the figures of a volume that is on its way.
func standing(v Volume) string {
	claimPhase := cmp.Or(string(v.claimPhase()), "none")
	if !v.filledByCDI() {
		return "phase " + claimPhase
	}
	phase := cmp.Or(string(v.phase()), "none")
	if v.DataVolume == nil {
		phase = claimPhase + ", pod " + cmp.Or(string(v.podPhase()), "none")
	}
	restarts := fmt.Sprintf("%d restarts", v.restarts())
	if v.restarts() == 1 {
		restarts = "1 restart"
	}
	return fmt.Sprintf("phase %s, progress %s, %s", phase, v.progress(), restarts)
}

// expansion judges a volume that is bound and, if it has a source, filled.
func expansion(v Volume) wait.Verdict {
	state := "it is bound"
	if v.hasSource() {
		state += " and populated"
	}
	request, capacity := v.request(), v.capacity()
	if capacity.IsZero() || capacity.Cmp(request) >= 0 {
		return wait.Verdictf(wait.Done, "%s", state)
	}
	growth := fmt.Sprintf("from %s to %s", &capacity, &request)
	for _, fault := range []corev1.PersistentVolumeClaimConditionType{
		corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
	} {
		if condition := v.Claim.Condition(string(fault)); condition.True() {
			return wait.Verdictf(wait.Stuck, "it cannot be expanded %s: %s", growth, cmp.Or(condition.Cause(), condition.Type))
		}
	}
	if v.Claim.Condition(string(corev1.PersistentVolumeClaimFileSystemResizePending)).True() {
		return wait.Verdictf(wait.Done, "%s; its file system grows %s when a pod or VM next mounts it", state, growth)
	}
	return wait.Verdictf(wait.Pending, "it is being expanded %s", growth)
}

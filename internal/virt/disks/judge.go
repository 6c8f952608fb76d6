package disks

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
)

// Binding is what is known about when a PVC's storage class binds.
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
	// Temporary is the PVC that a populator fills in place of the volume's own.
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

	dataVolumeUID, pvcUID string
	History               history
	// RestartsAtSend is set once an upload has been accepted.
	RestartsAtSend *int64
}

// DataVolumeVerdict judges a DataVolume by itself. One that waits for its first
// consumer, for an upload or for its next checkpoint is done, and the summary says so.
func DataVolumeVerdict(dataVolume object.Object) verdict.Verdict {
	volume := Volume{DataVolume: dataVolume}
	switch {
	case dataVolume.Deleting():
	case volume.phase() == cdiv1.Succeeded:
		return verdict.Donef("it is populated")
	case virt.AwaitsConsumer(volume.DataVolume) && !annotated(dataVolume, annBindNow):
		return parked()
	}
	return volume.Verdict(BindingUnknown)
}

// PVCVerdict judges a PVC by itself, CDI's annotations included. A pending
// PVC is done only if its class is known to bind late.
func PVCVerdict(pvc object.Object, binding Binding) verdict.Verdict {
	return Volume{PVC: pvc}.Verdict(binding)
}

// Verdict judges the volume as it is now, with no history and no events.
func (v Volume) Verdict(binding Binding) verdict.Verdict {
	if !v.Exists() {
		return verdict.Pendingf("it does not exist")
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
func (j *Judge) Sent(before Volume) { j.RestartsAtSend = new(before.Restarts()) }

// Judge takes the next observation.
func (j *Judge) Judge(o Observation) verdict.Verdict {
	if loss := j.loss(o.Volume); loss != "" {
		return verdict.Failedf("%s", loss)
	}
	o.Events = eventsAbout(o.Events, o.DataVolume, o.PVC)
	j.History.note(o)

	if o.Populated() || o.Bound() && !o.HasSource() {
		return expansion(o.Volume)
	}
	state, cause := j.fatal(o)
	if state == verdict.Pending {
		if resting := j.resting(o); resting.State == verdict.Done {
			return resting
		}
		state, cause = j.trouble(o)
	}
	summary := standing(o.Volume)
	if cause != "" {
		summary += ": " + cause
	}
	milestone := fmt.Sprint(o.phase(), o.pvcPhase(), j.History.furthest)
	return verdict.Verdict{State: state, Summary: summary, Milestone: milestone}
}

// loss says how the objects that this wait began with went away, if they did.
func (j *Judge) loss(v Volume) string {
	j.dataVolumeUID, j.pvcUID = cmp.Or(j.dataVolumeUID, v.DataVolume.UID()), cmp.Or(j.pvcUID, v.PVC.UID())
	switch {
	case !v.Exists() || j.dataVolumeUID != v.DataVolume.UID():
		return "it was deleted"
	case j.pvcUID != v.PVC.UID():
		return "its PVC was deleted"
	case v.leaving():
		return "it is being deleted"
	}
	return ""
}

// fatal finds what no retry can mend. It returns Pending if there is nothing.
func (j *Judge) fatal(o Observation) (verdict.State, string) {
	running := o.running()
	// Expanding the PVC can mend these two, and the events stay: they count only while the fault shows.
	var incompatible string
	if o.podPhase() == "" && o.phase() != cdiv1.CloneInProgress {
		incompatible = cmp.Or(lastMessage(o.Events, "ErrIncompatiblePVC"), lastMessage(o.Events, "CloneValidationFailed"))
	}
	tooSmall := (crashed(running.Reason) || j.History.restarted) &&
		(virt.TooSmallForImage.In(j.History.LastError) || virt.LargerPVCRequired.In(j.History.LastError))
	switch {
	case o.pvcPhase() == corev1.ClaimLost:
		return verdict.Failed, fmt.Sprintf("the PVC has lost its PersistentVolume %s", o.PVC.String("spec", "volumeName"))
	case o.phase() == cdiv1.Failed || o.PVC.Annotation(annFatalError) == "true":
		cause := cmp.Or(o.PVC.Annotation(annRunning+".message"), running.Message, j.History.LastError, "CDI gives no reason")
		return verdict.Failed, cause + startAgain
	case j.RestartsAtSend != nil && (o.Restarts() > *j.RestartsAtSend || running.Reason == reasonError):
		return verdict.Failed, "the upload server failed after it had accepted the image, so the data was lost" + j.History.errorSuffix()
	case tooSmall:
		return verdict.Failed, cmp.Or(lastMessage(o.Events, eventImportFailed), j.History.LastError) + needsLargerSize
	case virt.SmallerThanSource.In(running.Message):
		return verdict.Failed, running.Message + needsLargerSize
	case virt.SmallerThanSource.In(incompatible):
		return verdict.Failed, incompatible + needsLargerSize
	case incompatible != "":
		return verdict.Failed, incompatible + startAgain
	}
	return verdict.Pending, ""
}

const (
	startAgain      = "; to try again, remove the volume with kubevirt_pvc's state: absent"
	needsLargerSize = "; remove the volume with kubevirt_pvc's state: absent and create it with a larger size"
	parkedSummary   = "it is not populated yet: its storage class binds on first use, so it waits for its first consumer"
)

// AwaitsConsumer is the reason of a volume that CDI fills only once a pod or VM uses it.
const AwaitsConsumer verdict.Reason = "AwaitsConsumer"

func parked() verdict.Verdict {
	return verdict.Verdict{State: verdict.Done, Summary: parkedSummary, Reason: AwaitsConsumer}
}

// resting says why a volume that is not filled will go no further by itself, if that is so.
func (j *Judge) resting(o Observation) verdict.Verdict {
	late := o.Binding == BindsLate || o.Binding == BindingUnknown && lastMessage(o.Events, "WaitForFirstConsumer") != ""
	unfinished := o.DataVolume != nil && o.phase() != cdiv1.Succeeded
	switch {
	case o.Unclaimed() && (virt.AwaitsConsumer(o.DataVolume) || late && o.DataVolume == nil && o.FilledByCDI()):
		return parked()
	case o.Unclaimed() && late && !unfinished:
		return verdict.Donef("it is not bound yet: its storage class binds on first use, so it waits for its first consumer")
	case o.AwaitsUpload() && j.RestartsAtSend == nil:
		return verdict.Donef("it is ready for an upload")
	case o.phase() == cdiv1.Paused:
		return verdict.Donef("it is not populated yet: the import is paused until its next checkpoint")
	}
	return verdict.Verdict{}
}

// standing gives the figures of a volume that is on its way.
func standing(v Volume) string {
	pvcPhase := cmp.Or(string(v.pvcPhase()), "none")
	if !v.FilledByCDI() {
		return "phase " + pvcPhase
	}
	phase := cmp.Or(string(v.phase()), "none")
	if v.DataVolume == nil {
		phase = pvcPhase + ", pod " + cmp.Or(string(v.podPhase()), "none")
	}
	restarts := fmt.Sprintf("%d restarts", v.Restarts())
	if v.Restarts() == 1 {
		restarts = "1 restart"
	}
	return fmt.Sprintf("phase %s, progress %s, %s", phase, v.progress(), restarts)
}

// expansion judges a volume that is bound and, if it has a source, filled.
func expansion(v Volume) verdict.Verdict {
	state := "it is bound"
	if v.HasSource() {
		state += " and populated"
	}
	request, capacity := v.request(), v.capacity()
	if capacity.IsZero() || capacity.Cmp(request) >= 0 {
		return verdict.Donef("%s", state)
	}
	growth := fmt.Sprintf("from %s to %s", &capacity, &request)
	for _, fault := range []corev1.PersistentVolumeClaimConditionType{
		corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
	} {
		if condition := v.PVC.Condition(string(fault)); condition.True() {
			return verdict.Stuckf("it cannot be expanded %s: %s", growth, cmp.Or(condition.Cause(), condition.Type))
		}
	}
	if v.PVC.Condition(string(corev1.PersistentVolumeClaimFileSystemResizePending)).True() {
		return verdict.Donef("%s; its file system grows %s when a pod or VM next mounts it", state, growth)
	}
	return verdict.Pendingf("it is being expanded %s", growth)
}

package disks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt"
)

const (
	reasonError       = "Error"
	reasonStartingPod = "ErrStartingPod"

	crashLoopRestarts = 3
	// recurrences is how many failure events make a pattern.
	recurrences = 3
	// startGrace outlasts the moment in which CDI's controller races itself for a healthy pod.
	startGrace = 5 * time.Second
	// silenceGrace is how long a healthy CDI may take to look at a new volume.
	silenceGrace = 5 * time.Second
)

// trouble says what holds up a volume that CDI keeps working on, and whether that needs a person.
func (j *Judge) trouble(o Observation) (verdict.State, string) {
	h := &j.History
	running, bound := o.running(), o.DataVolume.Condition(string(cdiv1.DataVolumeBound))
	switch {
	case o.Restarts() >= crashLoopRestarts && (crashed(running.Reason) || h.restarted):
		state := verdict.Failed
		if j.Patient {
			state = verdict.Stuck
		}
		return state, "the transfer keeps failing" + h.errorSuffix()
	case h.recurring(o.Time):
		return verdict.Stuck, fmt.Sprintf("the import keeps failing (%d %s events)%s", h.failures, eventImportFailed, h.errorSuffix())
	case o.classMissing():
		return verdict.Stuck, fmt.Sprintf("the storage class %s does not exist", o.ClassName())
	case bound.Reason == "ErrClaimNotValid":
		return verdict.Stuck, bound.Cause() + "; check storage_class_name, or give access_modes"
	case bound.Reason == "CloneWithoutSource":
		return verdict.Stuck, bound.Cause()
	case running.Reason == "CreateContainerConfigError",
		!h.unstartedSince.IsZero() && o.Time.Sub(h.unstartedSince) >= startGrace:
		return verdict.Stuck, running.Cause()
	case running.Reason == reasonError && o.PVC.Annotation(annCloneError) != "":
		return verdict.Stuck, o.PVC.Annotation(annCloneError)
	}
	return verdict.Pending, j.delay(o)
}

// delay names what is worth knowing about a volume that may still come right.
func (j *Judge) delay(o Observation) string {
	running, bound := o.running(), o.DataVolume.Condition(string(cdiv1.DataVolumeBound))
	switch {
	case bound.Reason == "ErrExceededQuota":
		return bound.Cause()
	case running.Reason == "ErrExceededQuota", running.Reason == "Unschedulable", running.Reason == "ImagePullFailed",
		running.Reason == reasonStartingPod && (o.PVC == nil || o.podPhase() == corev1.PodFailed):
		return running.Cause()
	case j.History.LastError != "":
		return "last error: " + j.History.LastError
	case j.RestartsAtSend != nil:
		return "CDI is processing the image"
	case o.DataVolume != nil && o.DataVolume.Get("status") == nil,
		o.DataVolume == nil && o.annotatedSource() && o.Bound() && o.podPhase() == "":
		if o.ignoredByCDI() {
			return "CDI has not taken it up; is CDI running?"
		}
		return "CDI has not reported on it yet"
	case o.phase() == cdiv1.Succeeded:
		return "its PVC is " + cmp.Or(string(o.pvcPhase()), "missing")
	case !o.HasSource() && o.ClassName() == "":
		return "it has no storage class, and no PersistentVolume matches it"
	}
	return ""
}

// ignoredByCDI reports whether CDI has had time for a volume, and has left no trace on it.
func (o Observation) ignoredByCDI() bool {
	subject := o.PVC
	if o.DataVolume != nil {
		subject = o.DataVolume
	}
	created, _ := time.Parse(time.RFC3339, subject.CreationTimestamp())
	touched := slices.ContainsFunc(o.Events, func(event object.Object) bool {
		component := event.String("source", "component")
		return event.String("involvedObject", "kind") == virt.DataVolumes.Kind || strings.Contains(component, "import") ||
			strings.Contains(component, "upload") || strings.Contains(component, "clone")
	})
	made := o.DataVolume != nil && (o.PVC.Annotation(annCreatedFor) == o.DataVolume.UID() && o.PVC != nil || len(o.DataVolume.Strings("metadata", "finalizers")) > 0)
	return !touched && !made && o.Time.Sub(created) >= silenceGrace
}

func (o Observation) classMissing() bool {
	if o.pvcPhase() != corev1.ClaimPending && o.DataVolume.Condition(string(cdiv1.DataVolumeBound)).Reason != "ErrClaimNotValid" {
		return false
	}
	// A PVC that names its volume needs no class object.
	if o.PVC.String("spec", "volumeName") != "" {
		return false
	}
	reported := wording.StorageClassNotFound.About(o.ClassName()).In(lastMessage(o.Events, "ProvisioningFailed"))
	return o.Binding == ClassMissing || o.Binding == BindingUnknown && reported
}

func crashed(reason string) bool { return reason == reasonError || reason == "CrashLoopBackOff" }

// history is what a judge keeps of earlier observations.
type history struct {
	started   bool
	LastError string
	// percent is the last progress seen, furthest the highest: a retry that gets no further is no progress.
	percent, furthest float64

	restarts int64
	// restarted tells that the worker pod has restarted during this wait, with no data moved since.
	restarted bool

	// failures counts the import's failure events; failedAt is when the last came, or zero if data has moved since.
	failures int64
	failedAt time.Time

	unstartedSince time.Time
}

func (h *history) note(o Observation) {
	if h.started && o.percent() > h.percent {
		h.restarted, h.failedAt = false, time.Time{}
	}
	h.percent, h.furthest = o.percent(), max(h.furthest, o.percent())
	h.restarted = h.restarted || h.started && o.Restarts() > h.restarts
	h.restarts = o.Restarts()

	if count, last := tally(o.Events, eventImportFailed); count > h.failures {
		h.failedAt = o.Time
		if h.failures == 0 && !last.IsZero() {
			h.failedAt = last // these may be from long before the wait
		}
		h.failures, h.LastError = count, lastMessage(o.Events, eventImportFailed)
	}
	for _, pvc := range []object.Object{o.PVC, o.Temporary} {
		if message := pvc.Annotation(annSourceRunning + ".message"); message != "" && pvc.Annotation(annSourceRunning+".reason") == reasonError {
			h.LastError = message
		}
	}
	running := o.running()
	if running.Reason == reasonError && running.Message != "" {
		h.LastError = running.Message
	} else if h.LastError == "" {
		h.LastError = lastMessage(o.Events, reasonError)
	}

	// The reason lingers after the pod has been created; the phase does not.
	if running.Reason != reasonStartingPod || o.podPhase() != corev1.PodFailed {
		h.unstartedSince = time.Time{}
	} else if h.unstartedSince.IsZero() {
		h.unstartedSince = o.Time
	}
	h.started = true
}

// recurring reports whether failure events are still coming.
func (h *history) recurring(now time.Time) bool {
	// After a burst of 25, Kubernetes' event recorder sends one update in five minutes.
	const burst = 25
	quiet := 30 * time.Second
	if h.failures >= burst {
		quiet = 6 * time.Minute
	}
	return h.failures >= recurrences && !h.failedAt.IsZero() && now.Sub(h.failedAt) < quiet
}

func (h *history) errorSuffix() string {
	if h.LastError == "" {
		return ""
	}
	return "; last error: " + h.LastError
}

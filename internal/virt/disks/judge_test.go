package disks

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
)

const (
	notFound = "expected status code 200, got 404"
	modified = "Error saving claim: the object has been modified"
)

// No step of a healthy run may be stuck even for a moment, so that any stuck_timeout is safe; nor done before the last.
func TestHealthyRunsStayPendingUntilTheirEnd(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]step{
		"a direct import is bound long before it is filled": {
			after(time.Second), together(phase("Pending"), unbound("NotFound", "No PVC found")), pvc("Pending"),
			together(pvc("Bound"), phase("PVCBound")), together(phase("ImportScheduled"), pod("Pending")),
			running("False", "ContainerCreating", ""), together(importing(), progress("42.50%")), completed(), phase("Succeeded"),
		},
		"a populator succeeds before its PVC is bound": {
			pvc("Pending"), together(event("ProvisioningFailed", modified, 1), unbound("Pending", modified)), after(12 * time.Second),
			together(phase("ImportInProgress"), transferring()), eventOn("prime", "ClaimMisbound", "Two PVCs", 1),
			together(completed(), phase("Succeeded")), pvc("Bound"),
		},
		"the importer is replaced to get scratch space": {
			importing(), running("False", "Scratch space required", "scratch space required and none found"),
			together(phase("ImportScheduled"), pod("Pending")), after(time.Minute), importing(), together(completed(), phase("Succeeded")),
		},
		"the controller races itself, and the reason lingers while the image is pulled": {
			annotatedImport(pvc("Bound")), together(running("False", "ErrStartingPod", "Error starting pod"), pod("Failed")),
			after(2 * time.Second), pod("Pending"), after(time.Minute), transferring(), completed(),
		},
		"a clone warns and its Running condition flips": {
			together(pvc("Pending"), phase("CloneScheduled"), running("False", "Pending", "Clone Pending")),
			event("NoPopulator", "In tree storage class", 1), event("CloneSourceInUse", "pod lab/size-detection-1", 9),
			together(phase("CloneInProgress"), transferring()), running("False", "Pod is running", ""), after(time.Hour), transferring(),
			together(pvc("Bound"), completed()), phase("Succeeded"),
		},
		"immediate binding still reads WaitForFirstConsumer": {
			together(phase("WaitForFirstConsumer"), binding(BindsLate)), together(pvc("Pending"), annotate(annBindNow, "")),
			event("WaitForFirstConsumer", "waiting", 1), importing(), together(completed(), phase("Succeeded")),
		},
		"a consumer has selected a node": {
			together(pvc("Pending"), phase("PendingPopulation"), binding(BindsLate), annotate(annSelectedNode, "node1")),
			together(completed(), phase("Succeeded")), pvc("Bound"),
		},
		"two failures, then success": {
			importing(), together(running("False", "Error", notFound), event(eventImportFailed, notFound, 1)), restart(1),
			together(running("False", "Error", notFound), event(eventImportFailed, notFound, 2)), restart(2),
			together(completed(), phase("Succeeded")),
		},
		"an import that crash-looped an hour ago is now running": {
			together(importing(), restart(9), event(eventImportFailed, notFound, 400), after(time.Hour)),
			progress("10.00%"), together(completed(), phase("Succeeded")),
		},
		"an earlier PVC of the same name failed": {
			together(importing(), eventOn("earlier", eventImportFailed, notFound, 1202), eventOn("earlier", "ErrIncompatiblePVC", "no", 1)),
			together(completed(), phase("Succeeded")),
		},
		"a PVC that was too small has been expanded": {
			together(importing(), event(eventImportFailed, "A larger PVC is required", 1), event("ErrIncompatiblePVC", "smaller", 1)),
			together(completed(), phase("Succeeded")),
		},
		"the PVC was replaced under a finished DataVolume": {
			together(phase("Succeeded"), pvc("Bound"), annotate(annCreatedFor, "dv"), annotate(annImportSource, "none")),
			importing(), together(completed(), phase("Succeeded")),
		},
		"a phase that is newer than we are": {
			together(pvc("Bound"), phase("Defragmenting")), phase("Succeeded"),
		},
		"a PVC with a populator of its own": {
			plain(onPVC(object.Object{"kind": "VolumeImportSource"}, "spec", "dataSourceRef")), completed(), pvc("Bound"),
		},
		"an annotated clone has a ready pod, but takes no upload": {
			plain(pvc("Bound"), annotate(annCloneRequest, "lab/source")), together(transferring(), annotate(annPodReady, "true")), completed(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdicts := replay(&Judge{}, steps...)
			for i, judged := range verdicts[:len(verdicts)-1] {
				assert.Equal(t, verdict.Pending, judged.State, "step %d: %s", i, judged.Summary)
			}
			assert.Equal(t, verdict.Donef("it is bound and populated"), verdicts[len(verdicts)-1])
		})
	}
}

func TestLastVerdict(t *testing.T) {
	t.Parallel()
	crash := running("False", "Error", notFound)
	bound := pvc("Bound")
	report := annotatedImport(bound, restart(1), event(eventImportFailed, notFound, 1202))
	const smaller = "target resources requests storage size is smaller than the source"
	for name, test := range map[string]struct {
		steps   []step
		patient bool
		state   verdict.State
		says    string
	}{
		"DataVolume deleted":  {steps: []step{importing(), func(o *Observation) { o.DataVolume = nil }}, state: verdict.Failed, says: "it was deleted"},
		"PVC replaced":        {steps: []step{importing(), onPVC("next", "metadata", "uid")}, state: verdict.Failed, says: "its PVC was deleted"},
		"PVC terminating":     {steps: []step{together(bound, phase("Succeeded"), onPVC("now", "metadata", "deletionTimestamp"))}, state: verdict.Failed, says: "being deleted"},
		"PVC lost":            {steps: []step{plain(pvc("Lost"))}, state: verdict.Failed, says: "lost its PersistentVolume"},
		"checksum":            {steps: []step{importing(), together(running("False", "ChecksumError", "checksum mismatch"), phase("Failed"))}, state: verdict.Failed, says: "checksum mismatch"},
		"checksum, annotated": {steps: []step{annotatedImport(running("False", "ChecksumError", "checksum mismatch"), annotate(annFatalError, "true"))}, state: verdict.Failed, says: "checksum mismatch"},

		"plain and bound":            {steps: []step{plain(bound)}, state: verdict.Done, says: "it is bound"},
		"plain on a late class":      {steps: []step{plain(binding(BindsLate))}, state: verdict.Done, says: "binds on first use"},
		"late by its event alone":    {steps: []step{plain(event("WaitForFirstConsumer", "waiting", 1))}, state: verdict.Done, says: "binds on first use"},
		"plain ignores the bind key": {steps: []step{plain(binding(BindsLate), annotate(annBindNow, "true"))}, state: verdict.Done, says: "binds on first use"},
		"late, with a node":          {steps: []step{plain(binding(BindsLate), annotate(annSelectedNode, "node1"))}, state: verdict.Pending},
		"late, with a named volume":  {steps: []step{plain(binding(BindsLate), onPVC("pv1", "spec", "volumeName"))}, state: verdict.Pending},
		"parked, direct":             {steps: []step{together(pvc("Pending"), phase("WaitForFirstConsumer"))}, state: verdict.Done, says: "not populated yet"},
		"parked, populator":          {steps: []step{together(pvc("Pending"), phase("PendingPopulation"))}, state: verdict.Done, says: "not populated yet"},
		"parked, annotated":          {steps: []step{annotatedImport(binding(BindsLate))}, state: verdict.Done, says: "not populated yet"},
		"late, but CDI decides":      {steps: []step{together(pvc("Pending"), phase("Pending"), binding(BindsLate))}, state: verdict.Pending},
		"adopted on a late class":    {steps: []step{together(pvc("Pending"), phase("Succeeded"), binding(BindsLate))}, state: verdict.Done, says: "not bound yet"},
		"paused":                     {steps: []step{together(bound, phase("Paused"))}, state: verdict.Done, says: "next checkpoint"},
		"ready for an upload":        {steps: []step{together(uploadTarget(), pvc("Pending"), phase("UploadReady"), restart(5))}, state: verdict.Done, says: "ready for an upload"},
		"ready, annotated":           {steps: []step{plain(bound, annotate(annUploadTarget, ""), annotate(annPodReady, "true"))}, state: verdict.Done, says: "ready for an upload"},

		"expanding":         {steps: []step{plain(bound, sized("2Gi", "1Gi"))}, state: verdict.Pending, says: "from 1Gi to 2Gi"},
		"expanded":          {steps: []step{plain(bound, sized("2Gi", "2048Mi"))}, state: verdict.Done},
		"expansion offline": {steps: []step{plain(bound, sized("2Gi", "1Gi"), pvcCondition("FileSystemResizePending", ""))}, state: verdict.Done, says: "next mounts it"},
		"expansion fails":   {steps: []step{plain(bound, sized("2Gi", "1Gi"), pvcCondition("ControllerResizeError", "pool is full"))}, state: verdict.Stuck, says: "pool is full"},

		"image too large": {
			steps: []step{importing(), together(event(eventImportFailed, "[prime-1] : virtual image size 2147483648 is larger", 1), running("False", "Error", "DataVolume too small to contain image"))},
			state: verdict.Failed, says: "restarts: virtual image size 2147483648 is larger; remove",
		},
		"clone too small, by event":     {steps: []step{together(bound, phase("CloneScheduled"), event("ErrIncompatiblePVC", smaller, 1))}, state: verdict.Failed, says: "larger size"},
		"clone too small, by condition": {steps: []step{together(pvc("Pending"), running("False", "Error", smaller))}, state: verdict.Failed, says: "larger size"},
		"clone invalid":                 {steps: []step{together(pvc("Pending"), event("CloneValidationFailed", "does not meet", 1))}, state: verdict.Failed, says: "does not meet"},

		"the error outlives a restart":    {steps: []step{importing(), crash, restart(1)}, state: verdict.Pending, says: "1 restart: last error: " + notFound},
		"third restart":                   {steps: []step{importing(), crash, restart(1), restart(2), restart(3)}, state: verdict.Failed, says: "3 restarts: the transfer keeps failing; last error: " + notFound},
		"third restart, with patience":    {steps: []step{importing(), crash, restart(3)}, patient: true, state: verdict.Stuck, says: notFound},
		"data moves after three restarts": {steps: []step{importing(), crash, restart(3), progress("5.00%")}, patient: true, state: verdict.Pending},
		"a clone's source pod crashes": {
			steps: []step{importing(), func(o *Observation) {
				o.Temporary = objecttest.Parse(t, `{metadata: {annotations: {`+annSourceRunning+`.reason: Error, `+annSourceRunning+`.message: cannot POST}}}`)
			}, func(o *Observation) { o.Temporary = nil }, restart(3)},
			state: verdict.Failed, says: "last error: cannot POST",
		},
		"found crashed":                 {steps: []step{together(importing(), restart(7), crash)}, state: verdict.Failed, says: notFound},
		"the error is only in an event": {steps: []step{together(importing(), event(eventImportFailed, notFound, 1)), restart(3)}, state: verdict.Failed, says: notFound},

		"recurring event with one restart": {steps: []step{report}, state: verdict.Stuck, says: "phase Bound, pod Running, progress N/A, 1 restart: the import keeps failing (1202 ErrImportFailed events); last error: " + notFound},
		"recurring between slow updates":   {steps: []step{report, after(5 * time.Minute)}, state: verdict.Stuck},
		"recurring, cluster clock behind":  {steps: []step{together(report, after(time.Hour)), together(after(-time.Hour), event(eventImportFailed, notFound, 1203), after(time.Hour))}, state: verdict.Stuck},
		"a short burst has ended":          {steps: []step{importing(), event(eventImportFailed, notFound, 4), after(time.Minute)}, state: verdict.Pending},
		"data moves after a burst":         {steps: []step{importing(), event(eventImportFailed, notFound, 40), progress("1.00%")}, state: verdict.Pending},

		"no access modes":      {steps: []step{unbound("ErrClaimNotValid", "no accessMode specified")}, state: verdict.Stuck, says: "give access_modes"},
		"no class, no PVC":     {steps: []step{together(unbound("ErrClaimNotValid", "no storageClass"), binding(ClassMissing))}, state: verdict.Stuck, says: "class fast does not exist"},
		"no class, by event":   {steps: []step{plain(event("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, 1))}, state: verdict.Stuck, says: "class fast does not exist"},
		"the class came since": {steps: []step{plain(event("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, 1), binding(BindsAtOnce))}, state: verdict.Pending},
		"no clone source":      {steps: []step{unbound("CloneWithoutSource", "The source pvc gold doesn't exist")}, state: verdict.Stuck, says: "gold"},
		"no secret":            {steps: []step{together(bound, running("False", "CreateContainerConfigError", `secret "creds" not found`))}, state: verdict.Stuck, says: "creds"},
		"pod never starts":     {steps: []step{together(bound, pod("Failed"), running("False", "ErrStartingPod", "Error starting pod")), after(startGrace)}, state: verdict.Stuck, says: "ErrStartingPod"},

		"storage quota": {steps: []step{unbound("ErrExceededQuota", "exceeded quota: q"), after(time.Hour)}, state: verdict.Pending, says: "exceeded quota: q"},
		"pod quota":     {steps: []step{together(bound, pod("Failed"), running("False", "ErrExceededQuota", "Error starting pod")), after(time.Hour)}, state: verdict.Pending, says: "ErrExceededQuota"},
		"unschedulable": {steps: []step{together(bound, running("False", "Unschedulable", "cannot be scheduled"))}, state: verdict.Pending, says: "Unschedulable"},
		"no image":      {steps: []step{together(bound, running("False", "ImagePullFailed", "failed to pull"))}, state: verdict.Pending, says: "ImagePullFailed"},
		"no status":     {steps: []step{after(time.Hour)}, state: verdict.Pending, says: "is CDI running?"},
		"never taken":   {steps: []step{annotatedImport(bound)}, state: verdict.Pending, says: "is CDI running?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdicts := replay(&Judge{Patient: test.patient}, test.steps...)
			last := verdicts[len(verdicts)-1]
			assert.Equal(t, test.state, last.State, last.Summary)
			assert.Contains(t, last.Summary, test.says)
		})
	}
}

func TestAnAcceptedUpload(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		then  step
		state verdict.State
		says  string
	}{
		"is being converted":      {after(time.Minute), verdict.Pending, "processing the image"},
		"succeeds":                {together(completed(), phase("Succeeded")), verdict.Done, "populated"},
		"ends the server":         {running("False", "Error", "could not convert"), verdict.Failed, "the data was lost; last error: could not convert"},
		"is lost between glances": {restart(2), verdict.Failed, "the data was lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			judge := &Judge{}
			ready := together(uploadTarget(), pvc("Bound"), phase("UploadReady"), restart(1))
			verdicts := replay(judge, ready, func(o *Observation) { judge.Sent(o.Volume) }, test.then)
			assert.Equal(t, test.state, verdicts[2].State)
			assert.Contains(t, verdicts[2].Summary, test.says)
		})
	}
}

func TestOnlyGettingFurtherIsAMilestone(t *testing.T) {
	t.Parallel()
	verdicts := replay(&Judge{}, together(importing(), progress("40.00%")), together(restart(1), progress("3.10%")), progress("39.90%"), progress("41.00%"))
	require.NotEmpty(t, verdicts[0].Milestone)
	assert.Equal(t, verdicts[0].Milestone, verdicts[1].Milestone)
	assert.Equal(t, verdicts[0].Milestone, verdicts[2].Milestone)
	assert.NotEqual(t, verdicts[0].Milestone, verdicts[3].Milestone)
}

func TestVerdictsOnOneObject(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]verdict.State{
		``:                                     verdict.Pending,
		`{metadata: {uid: a}}`:                 verdict.Pending,
		`{status: {phase: Succeeded}}`:         verdict.Done,
		`{status: {phase: PendingPopulation}}`: verdict.Done,
		`{status: {phase: UploadReady}}`:       verdict.Done,
		`{status: {phase: Failed}}`:            verdict.Failed,
		`{status: {phase: Succeeded}, metadata: {deletionTimestamp: now}}`:                                                 verdict.Failed,
		`{status: {phase: WaitForFirstConsumer}, metadata: {annotations: {` + annBindNow + `: ""}}}`:                       verdict.Pending,
		`{status: {phase: ImportInProgress, restartCount: 4, conditions: [{type: Running, reason: Error, message: 404}]}}`: verdict.Stuck,
	} {
		assert.Equal(t, want, DataVolumeVerdict(objecttest.Parse(t, text)).State, text)
	}
	pending := objecttest.Parse(t, `{spec: {storageClassName: fast}, status: {phase: Pending}}`)
	assert.Equal(t, verdict.Pending, PVCVerdict(pending, BindingUnknown).State)
	assert.Equal(t, verdict.Done, PVCVerdict(pending, BindingOf(object.Object{"volumeBindingMode": "WaitForFirstConsumer"})).State)
	assert.Equal(t, verdict.Stuck, PVCVerdict(pending, BindingOf(nil)).State)
}

func TestCDIIsDoubtedOnlyAfterItsSilence(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 1, 1, 0, 1, 0, 0, time.UTC)
	const old = `{kind: DataVolume, metadata: {uid: dv, creationTimestamp: "2026-01-01T00:00:00Z"}}`
	for name, test := range map[string]struct {
		dataVolume, pvc, event string
		doubted                bool
	}{
		"silent for a minute": {dataVolume: old, doubted: true},
		"just created":        {dataVolume: strings.Replace(old, "00:00:00", "00:00:59", 1)},
		"CDI has made a PVC":  {dataVolume: old, pvc: `{metadata: {annotations: {` + annCreatedFor + `: dv}}}`},
		"CDI has spoken":      {dataVolume: old, event: `{involvedObject: {kind: DataVolume, uid: dv}}`},
	} {
		volume := Volume{objecttest.Parse(t, test.dataVolume), objecttest.Parse(t, test.pvc)}
		judged := new(Judge).Judge(Observation{Volume: volume, Events: []object.Object{objecttest.Parse(t, test.event)}, Time: now})
		assert.Equal(t, test.doubted, strings.Contains(judged.Summary, "is CDI running?"), name)
		assert.NotContains(t, volume.Verdict(BindingUnknown).Summary, "is CDI running?", "one look is no evidence")
	}
}

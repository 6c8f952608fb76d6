package storage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/wait"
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
			after(time.Second), together(phase("Pending"), unbound("NotFound", "No PVC found")), claim("Pending"),
			together(claim("Bound"), phase("PVCBound")), together(phase("ImportScheduled"), pod("Pending")),
			running("False", "ContainerCreating", ""), together(importing(), progress("42.50%")), completed(), phase("Succeeded"),
		},
		"a populator succeeds before its claim is bound": {
			claim("Pending"), together(event("ProvisioningFailed", modified, 1), unbound("Pending", modified)), after(12 * time.Second),
			together(phase("ImportInProgress"), transferring()), eventOn("prime", "ClaimMisbound", "Two claims", 1),
			together(completed(), phase("Succeeded")), claim("Bound"),
		},
		"the importer is replaced to get scratch space": {
			importing(), running("False", "Scratch space required", "scratch space required and none found"),
			together(phase("ImportScheduled"), pod("Pending")), after(time.Minute), importing(), together(completed(), phase("Succeeded")),
		},
		"the controller races itself, and the reason lingers while the image is pulled": {
			annotatedImport(claim("Bound")), together(running("False", "ErrStartingPod", "Error starting pod"), pod("Failed")),
			after(2 * time.Second), pod("Pending"), after(time.Minute), transferring(), completed(),
		},
		"a clone warns and its Running condition flips": {
			together(claim("Pending"), phase("CloneScheduled"), running("False", "Pending", "Clone Pending")),
			event("NoPopulator", "In tree storage class", 1), event("CloneSourceInUse", "pod lab/size-detection-1", 9),
			together(phase("CloneInProgress"), transferring()), running("False", "Pod is running", ""), after(time.Hour), transferring(),
			together(claim("Bound"), completed()), phase("Succeeded"),
		},
		"immediate binding still reads WaitForFirstConsumer": {
			together(phase("WaitForFirstConsumer"), binding(BindsLate)), together(claim("Pending"), annotate(annBindNow, "")),
			event("WaitForFirstConsumer", "waiting", 1), importing(), together(completed(), phase("Succeeded")),
		},
		"a consumer has selected a node": {
			together(claim("Pending"), phase("PendingPopulation"), binding(BindsLate), annotate(annSelectedNode, "node1")),
			together(completed(), phase("Succeeded")), claim("Bound"),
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
		"an earlier claim of the same name failed": {
			together(importing(), eventOn("earlier", eventImportFailed, notFound, 1202), eventOn("earlier", "ErrIncompatiblePVC", "no", 1)),
			together(completed(), phase("Succeeded")),
		},
		"a claim that was too small has been expanded": {
			together(importing(), event(eventImportFailed, "A larger PVC is required", 1), event("ErrIncompatiblePVC", "smaller", 1)),
			together(completed(), phase("Succeeded")),
		},
		"the claim was replaced under a finished DataVolume": {
			together(phase("Succeeded"), claim("Bound"), annotate(annCreatedFor, "dv"), annotate(annImportSource, "none")),
			importing(), together(completed(), phase("Succeeded")),
		},
		"a phase that is newer than we are": {
			together(claim("Bound"), phase("Defragmenting")), phase("Succeeded"),
		},
		"a claim with a populator of its own": {
			plain(onClaim(object.Object{"kind": "VolumeImportSource"}, "spec", "dataSourceRef")), completed(), claim("Bound"),
		},
		"an annotated clone has a ready pod, but takes no upload": {
			plain(claim("Bound"), annotate(annCloneRequest, "lab/source")), together(transferring(), annotate(annPodReady, "true")), completed(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdicts := replay(&Judge{}, steps...)
			for i, verdict := range verdicts[:len(verdicts)-1] {
				assert.Equal(t, wait.Pending, verdict.State, "step %d: %s", i, verdict.Summary)
			}
			assert.Equal(t, wait.Verdictf(wait.Done, "it is bound and populated"), verdicts[len(verdicts)-1])
		})
	}
}

func TestLastVerdict(t *testing.T) {
	t.Parallel()
	crash := running("False", "Error", notFound)
	bound := claim("Bound")
	report := annotatedImport(bound, restart(1), event(eventImportFailed, notFound, 1202))
	const smaller = "target resources requests storage size is smaller than the source"
	for name, test := range map[string]struct {
		steps   []step
		patient bool
		state   wait.State
		says    string
	}{
		"DataVolume deleted":  {steps: []step{importing(), func(o *Observation) { o.DataVolume = nil }}, state: wait.Failed, says: "it was deleted"},
		"claim replaced":      {steps: []step{importing(), onClaim("next", "metadata", "uid")}, state: wait.Failed, says: "its claim was deleted"},
		"claim terminating":   {steps: []step{together(bound, phase("Succeeded"), onClaim("now", "metadata", "deletionTimestamp"))}, state: wait.Failed, says: "being deleted"},
		"claim lost":          {steps: []step{plain(claim("Lost"))}, state: wait.Failed, says: "lost its PersistentVolume"},
		"checksum":            {steps: []step{importing(), together(running("False", "ChecksumError", "checksum mismatch"), phase("Failed"))}, state: wait.Failed, says: "checksum mismatch"},
		"checksum, annotated": {steps: []step{annotatedImport(running("False", "ChecksumError", "checksum mismatch"), annotate(annFatalError, "true"))}, state: wait.Failed, says: "checksum mismatch"},

		"plain and bound":            {steps: []step{plain(bound)}, state: wait.Done, says: "it is bound"},
		"plain on a late class":      {steps: []step{plain(binding(BindsLate))}, state: wait.Done, says: "binds on first use"},
		"late by its event alone":    {steps: []step{plain(event("WaitForFirstConsumer", "waiting", 1))}, state: wait.Done, says: "binds on first use"},
		"plain ignores the bind key": {steps: []step{plain(binding(BindsLate), annotate(annBindNow, "true"))}, state: wait.Done, says: "binds on first use"},
		"late, with a node":          {steps: []step{plain(binding(BindsLate), annotate(annSelectedNode, "node1"))}, state: wait.Pending},
		"late, with a named volume":  {steps: []step{plain(binding(BindsLate), onClaim("pv1", "spec", "volumeName"))}, state: wait.Pending},
		"parked, direct":             {steps: []step{together(claim("Pending"), phase("WaitForFirstConsumer"))}, state: wait.Done, says: "not populated yet"},
		"parked, populator":          {steps: []step{together(claim("Pending"), phase("PendingPopulation"))}, state: wait.Done, says: "not populated yet"},
		"parked, annotated":          {steps: []step{annotatedImport(binding(BindsLate))}, state: wait.Done, says: "not populated yet"},
		"late, but CDI decides":      {steps: []step{together(claim("Pending"), phase("Pending"), binding(BindsLate))}, state: wait.Pending},
		"adopted on a late class":    {steps: []step{together(claim("Pending"), phase("Succeeded"), binding(BindsLate))}, state: wait.Done, says: "not bound yet"},
		"paused":                     {steps: []step{together(bound, phase("Paused"))}, state: wait.Done, says: "next checkpoint"},
		"ready for an upload":        {steps: []step{together(uploadTarget(), claim("Pending"), phase("UploadReady"), restart(5))}, state: wait.Done, says: "ready for an upload"},
		"ready, annotated":           {steps: []step{plain(bound, annotate(annUploadTarget, ""), annotate(annPodReady, "true"))}, state: wait.Done, says: "ready for an upload"},

		"expanding":         {steps: []step{plain(bound, sized("2Gi", "1Gi"))}, state: wait.Pending, says: "from 1Gi to 2Gi"},
		"expanded":          {steps: []step{plain(bound, sized("2Gi", "2048Mi"))}, state: wait.Done},
		"expansion offline": {steps: []step{plain(bound, sized("2Gi", "1Gi"), claimCondition("FileSystemResizePending", ""))}, state: wait.Done, says: "next mounts it"},
		"expansion fails":   {steps: []step{plain(bound, sized("2Gi", "1Gi"), claimCondition("ControllerResizeError", "pool is full"))}, state: wait.Stuck, says: "pool is full"},

		"image too large": {
			steps: []step{importing(), together(event(eventImportFailed, "[prime-1] : virtual image size 2147483648 is larger", 1), running("False", "Error", "DataVolume too small to contain image"))},
			state: wait.Failed, says: "restarts: virtual image size 2147483648 is larger; remove",
		},
		"clone too small, by event":     {steps: []step{together(bound, phase("CloneScheduled"), event("ErrIncompatiblePVC", smaller, 1))}, state: wait.Failed, says: "larger size"},
		"clone too small, by condition": {steps: []step{together(claim("Pending"), running("False", "Error", smaller))}, state: wait.Failed, says: "larger size"},
		"clone invalid":                 {steps: []step{together(claim("Pending"), event("CloneValidationFailed", "does not meet", 1))}, state: wait.Failed, says: "does not meet"},

		"the error outlives a restart":    {steps: []step{importing(), crash, restart(1)}, state: wait.Pending, says: "1 restart: last error: " + notFound},
		"third restart":                   {steps: []step{importing(), crash, restart(1), restart(2), restart(3)}, state: wait.Failed, says: "3 restarts: the transfer keeps failing; last error: " + notFound},
		"third restart, with patience":    {steps: []step{importing(), crash, restart(3)}, patient: true, state: wait.Stuck, says: notFound},
		"data moves after three restarts": {steps: []step{importing(), crash, restart(3), progress("5.00%")}, patient: true, state: wait.Pending},
		"a clone's source pod crashes": {
			steps: []step{importing(), func(o *Observation) {
				o.Temporary = objecttest.Parse(t, `{metadata: {annotations: {`+annSourceRunning+`.reason: Error, `+annSourceRunning+`.message: cannot POST}}}`)
			}, func(o *Observation) { o.Temporary = nil }, restart(3)},
			state: wait.Failed, says: "last error: cannot POST",
		},
		"found crashed":                 {steps: []step{together(importing(), restart(7), crash)}, state: wait.Failed, says: notFound},
		"the error is only in an event": {steps: []step{together(importing(), event(eventImportFailed, notFound, 1)), restart(3)}, state: wait.Failed, says: notFound},

		"recurring event with one restart": {steps: []step{report}, state: wait.Stuck, says: "phase Bound, pod Running, progress N/A, 1 restart: the import keeps failing (1202 ErrImportFailed events); last error: " + notFound},
		"recurring between slow updates":   {steps: []step{report, after(5 * time.Minute)}, state: wait.Stuck},
		"recurring, cluster clock behind":  {steps: []step{together(report, after(time.Hour)), together(after(-time.Hour), event(eventImportFailed, notFound, 1203), after(time.Hour))}, state: wait.Stuck},
		"a short burst has ended":          {steps: []step{importing(), event(eventImportFailed, notFound, 4), after(time.Minute)}, state: wait.Pending},
		"data moves after a burst":         {steps: []step{importing(), event(eventImportFailed, notFound, 40), progress("1.00%")}, state: wait.Pending},

		"no access modes":      {steps: []step{unbound("ErrClaimNotValid", "no accessMode specified")}, state: wait.Stuck, says: "give access_modes"},
		"no class, no claim":   {steps: []step{together(unbound("ErrClaimNotValid", "no storageClass"), binding(ClassMissing))}, state: wait.Stuck, says: "class fast does not exist"},
		"no class, by event":   {steps: []step{plain(event("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, 1))}, state: wait.Stuck, says: "class fast does not exist"},
		"the class came since": {steps: []step{plain(event("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, 1), binding(BindsAtOnce))}, state: wait.Pending},
		"no clone source":      {steps: []step{unbound("CloneWithoutSource", "The source pvc gold doesn't exist")}, state: wait.Stuck, says: "gold"},
		"no secret":            {steps: []step{together(bound, running("False", "CreateContainerConfigError", `secret "creds" not found`))}, state: wait.Stuck, says: "creds"},
		"pod never starts":     {steps: []step{together(bound, pod("Failed"), running("False", "ErrStartingPod", "Error starting pod")), after(startGrace)}, state: wait.Stuck, says: "ErrStartingPod"},

		"storage quota": {steps: []step{unbound("ErrExceededQuota", "exceeded quota: q"), after(time.Hour)}, state: wait.Pending, says: "exceeded quota: q"},
		"pod quota":     {steps: []step{together(bound, pod("Failed"), running("False", "ErrExceededQuota", "Error starting pod")), after(time.Hour)}, state: wait.Pending, says: "ErrExceededQuota"},
		"unschedulable": {steps: []step{together(bound, running("False", "Unschedulable", "cannot be scheduled"))}, state: wait.Pending, says: "Unschedulable"},
		"no image":      {steps: []step{together(bound, running("False", "ImagePullFailed", "failed to pull"))}, state: wait.Pending, says: "ImagePullFailed"},
		"no status":     {steps: []step{after(time.Hour)}, state: wait.Pending, says: "is CDI running?"},
		"never taken":   {steps: []step{annotatedImport(bound)}, state: wait.Pending, says: "is CDI running?"},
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
		state wait.State
		says  string
	}{
		"is being converted":      {after(time.Minute), wait.Pending, "processing the image"},
		"succeeds":                {together(completed(), phase("Succeeded")), wait.Done, "populated"},
		"ends the server":         {running("False", "Error", "could not convert"), wait.Failed, "the data was lost; last error: could not convert"},
		"is lost between glances": {restart(2), wait.Failed, "the data was lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			judge := &Judge{}
			ready := together(uploadTarget(), claim("Bound"), phase("UploadReady"), restart(1))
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
	for text, want := range map[string]wait.State{
		``:                                     wait.Pending,
		`{metadata: {uid: a}}`:                 wait.Pending,
		`{status: {phase: Succeeded}}`:         wait.Done,
		`{status: {phase: PendingPopulation}}`: wait.Done,
		`{status: {phase: UploadReady}}`:       wait.Done,
		`{status: {phase: Failed}}`:            wait.Failed,
		`{status: {phase: Succeeded}, metadata: {deletionTimestamp: now}}`:                                                 wait.Failed,
		`{status: {phase: WaitForFirstConsumer}, metadata: {annotations: {` + annBindNow + `: ""}}}`:                       wait.Pending,
		`{status: {phase: ImportInProgress, restartCount: 4, conditions: [{type: Running, reason: Error, message: 404}]}}`: wait.Stuck,
	} {
		assert.Equal(t, want, DataVolumeVerdict(objecttest.Parse(t, text)).State, text)
	}
	pending := objecttest.Parse(t, `{spec: {storageClassName: fast}, status: {phase: Pending}}`)
	assert.Equal(t, wait.Pending, ClaimVerdict(pending, BindingUnknown).State)
	assert.Equal(t, wait.Done, ClaimVerdict(pending, BindingOf(object.Object{"volumeBindingMode": "WaitForFirstConsumer"})).State)
	assert.Equal(t, wait.Stuck, ClaimVerdict(pending, BindingOf(nil)).State)
}

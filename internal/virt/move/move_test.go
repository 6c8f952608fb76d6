package move

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/power"
)

// pair is a guest that runs on the disk old, with changes laid over its VM and its VMI.
func pair(t *testing.T, vm, vmi string) power.Pair {
	return power.Pair{
		VM: object.Merge(objecttest.Parse(t, `{spec: {runStrategy: Always, template: {spec: {volumes: [{name: root, dataVolume: {name: old}}]}}},
			status: {created: true, printableStatus: Running}}`), objecttest.Parse(t, vm)),
		VMI: object.Merge(objecttest.Parse(t, `{metadata: {uid: guest}, status: {phase: Running},
			spec: {domain: {cpu: {sockets: 1, maxSockets: 4}}, volumes: [{name: root, dataVolume: {name: old}}]}}`), objecttest.Parse(t, vmi)),
	}
}

const needsRestart = `status: {conditions: [{type: RestartRequired, status: "True", message: luns}]}`

func TestObstacle(t *testing.T) {
	t.Parallel()
	const oldest = `{spec: {configuration: {vmRolloutStrategy: LiveUpdate, developerConfiguration: {featureGates: `
	for want, test := range map[string]struct{ vm, vmi, kubeVirt string }{
		"":                     {vmi: `status: {volumeStatus: [{name: persistent-state-for-web, persistentVolumeClaimInfo: {}}]}`},
		"it is paused":         {vmi: `status: {conditions: [{type: Paused, status: "True"}]}`},
		"it is starting":       {vmi: `status: {phase: Scheduling}`},
		"another migration":    {vmi: `status: {migrationState: {migrationUid: a}}`},
		"need a restart":       {vm: needsRestart},
		"not live-migratable":  {vmi: `status: {conditions: [{type: StorageLiveMigratable, status: "False"}]}`},
		"ties it to one node":  {vmi: `spec: {nodeSelector: {kubernetes.io/hostname: node1}}`},
		"strategy Stage":       {kubeVirt: `spec: {configuration: {vmRolloutStrategy: Stage}}`},
		"LiveUpdate":           {vmi: `spec: {domain: {cpu: {maxSockets: null}}}`},
		"would evict it":       {kubeVirt: `spec: {workloadUpdateStrategy: {workloadUpdateMethods: [Evict]}}`},
		"off: VolumeMigration": {kubeVirt: oldest + `[VMLiveUpdateFeatures, VolumesUpdateStrategy]}}}}`},
		"VMLiveUpdateFeatures, VolumesUpdateStrategy, VolumeMigration": {kubeVirt: oldest + `[]}}}}`},
		"a LUN":     {vmi: `spec: {domain: {devices: {disks: [{name: root, lun: {}}]}}}`},
		"shareable": {vmi: `spec: {domain: {devices: {disks: [{name: root, shareable: true}]}}}`},
		"virtiofs":  {vmi: `spec: {domain: {devices: {filesystems: [{name: root}]}}}`},
		"CD-ROM":    {vmi: `spec: {domain: {devices: {disks: [{name: root, cdrom: {}}]}}}`},
		"from version 1.5": {
			vm:       `spec: {template: {spec: {volumes: [{name: root, dataVolume: {name: old, hotpluggable: true}}]}}}`,
			kubeVirt: oldest + `[VMLiveUpdateFeatures, VolumesUpdateStrategy, VolumeMigration]}}}}`,
		},
	} {
		cluster := live.Cluster{KubeVirt: objecttest.Parse(t, test.kubeVirt)}
		if strings.HasPrefix(test.kubeVirt, oldest) {
			cluster.Minor = 4
		}
		err := Obstacle(pair(t, test.vm, test.vmi), "root", cluster)
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestJudge(t *testing.T) {
	t.Parallel()
	const (
		onNew   = `spec: {volumes: [{name: root, dataVolume: {name: new}}]}`
		takenUp = `{` + onNew + `, status: {migratedVolumes: [{volumeName: root}], `
	)
	start := pair(t, "", `status: {migrationState: {migrationUid: earlier, completed: true, failed: true}}`)
	for name, test := range map[string]struct {
		vm, vmi string
		state   verdict.State
		reason  verdict.Reason
		copied  bool
	}{
		"not seen yet":       {reason: NotTakenUp},
		"half taken up":      {vmi: `status: {migratedVolumes: [{volumeName: root}]}`, reason: NotTakenUp},
		"refused":            {vm: needsRestart, state: verdict.Failed, reason: Refused},
		"an earlier failure": {vmi: takenUp + `migrationState: {migrationUid: earlier, failed: true}}}`, reason: AwaitsMigration},
		"copying":            {vmi: takenUp + `migrationState: {migrationUid: next}}}`},
		"failed":             {vmi: takenUp + `migrationState: {migrationUid: next, failed: true}}}`, state: verdict.Failed},
		"done":               {vmi: onNew, state: verdict.Done, copied: true},
		"finishing":          {vmi: takenUp + `migrationState: {migrationUid: next, completed: true}}}`, copied: true},
		"ended midway":       {vmi: takenUp + `phase: Failed, migrationState: {migrationUid: next, completed: true, failed: true}}}`, state: verdict.Failed},
		"ended just after":   {vmi: takenUp + `phase: Failed, migrationState: {migrationUid: next, completed: true}}}`, state: verdict.Failed, copied: true},
		"a later guest":      {vmi: `{metadata: {uid: later}, ` + onNew + `}`, state: verdict.Failed},
	} {
		judge := Judge{Start: start, Moves: []Move{{"root", "old", "new"}}}
		judged := judge.Judge(pair(t, test.vm, test.vmi))
		assert.Equal(t, [3]any{test.state, test.reason, test.copied}, [3]any{judged.State, judged.Reason, judge.Copied}, name)
	}
}

func TestOnlyTheRestartThatAnEarlierMoveAsksForIsNoObstacle(t *testing.T) {
	t.Parallel()
	const volumes = "volumes: [{name: root, dataVolume: {name: old-moved-0123abcd}}]"
	for sockets, want := range map[string]error{"1": nil, "2": ErrNeedsRestart} {
		p := pair(t, "{"+needsRestart+", spec: {template: {spec: {domain: {cpu: {sockets: "+sockets+"}}, "+volumes+"}}}}", "spec: {"+volumes+"}")
		assert.Equal(t, want, Obstacle(p, "root", live.Cluster{}), sockets)
	}
}

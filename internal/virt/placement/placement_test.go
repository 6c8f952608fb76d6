package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

func rulesOf(t *testing.T, spec string) Rules {
	t.Helper()
	rules, err := RulesOf(objecttest.Parse(t, `{metadata: {namespace: ns, uid: me, labels: {app: web}}, spec: {`+spec+`}, status: {nodeName: a}}`))
	require.NoError(t, err)
	return rules
}

func nodeRule(expressions string) string {
	return "affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [{matchExpressions: [" + expressions + "]}]}}}"
}

func podRule(kind, app string) string {
	return "affinity: {" + kind + ": {" + required + ": [{topologyKey: zone, labelSelector: {matchLabels: {app: " + app + "}}}]}}"
}

// site has the guest in the east, and a database in the west.
func site(t *testing.T, other string) Site {
	t.Helper()
	return Site{
		Nodes: []object.Object{
			objecttest.Parse(t, `metadata: {name: a, labels: {zone: east}}`),
			object.Merge(objecttest.Parse(t, `metadata: {name: b, labels: {zone: west}}`), objecttest.Parse(t, "{"+other+"}")),
		},
		Pods: []object.Object{
			objecttest.Parse(t, `{metadata: {name: own, namespace: ns, labels: {app: web, kubevirt.io/created-by: me}}, spec: {nodeName: a}}`),
			objecttest.Parse(t, `{metadata: {name: db, namespace: ns, labels: {app: db}}, spec: {nodeName: b}}`),
			objecttest.Parse(t, `{metadata: {name: old, namespace: ns, labels: {app: job}}, spec: {nodeName: b}, status: {phase: Succeeded}}`),
		},
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	const tainted = "spec: {taints: [{key: gpu, effect: NoSchedule}, {key: slow, effect: PreferNoSchedule}]}"
	for _, c := range []struct {
		spec, other, stranded string
		broken                []string
	}{
		{},
		{spec: "nodeSelector: {zone: west}", broken: []string{NodeSelector}},
		{spec: `nodeSelector: {gpu: ""}`, stranded: "asks for gpu=", broken: []string{NodeSelector}},
		{spec: nodeRule("{key: zone, operator: NotIn, values: [west]}"), stranded: "nodeAffinity rules out the node b"},
		{spec: nodeRule("{key: zone, operator: In, values: [west]}"), broken: []string{Affinity}},
		{spec: podRule("podAntiAffinity", "db"), stranded: "because of the pod db"},
		{spec: podRule("podAntiAffinity", "job")},
		{spec: podRule("podAntiAffinity", "web")},
		{spec: podRule("podAffinity", "db"), broken: []string{Affinity}},
		{spec: podRule("podAffinity", "web"), stranded: "podAffinity rules out the node b"},
		{spec: "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]", stranded: "need the label rack"},
		{other: tainted, stranded: "taint gpu:NoSchedule"},
		{other: tainted, spec: "tolerations: [{key: gpu, operator: Exists}]"},
		{other: "spec: {unschedulable: true}", stranded: "b is cordoned"},
		{other: "spec: {unschedulable: true}", spec: "tolerations: [{operator: Exists}]"},
	} {
		rules, site := rulesOf(t, c.spec), site(t, c.other)
		assert.Equal(t, c.broken, rules.Broken(site.Node("a"), site), c.spec)
		assert.Equal(t, c.stranded == "", rules.Stranded(site) == "", c.spec)
		assert.Contains(t, rules.Stranded(site), c.stranded, c.spec)
	}
}

func TestATolerationThatWasDropped(t *testing.T) {
	t.Parallel()
	const gpu = "tolerations: [{key: gpu, operator: Exists}]"
	node := objecttest.Parse(t, "spec: {taints: [{key: gpu, effect: NoSchedule}, {key: drain, effect: NoSchedule}, {key: slow, effect: PreferNoSchedule}]}")
	for _, c := range []struct {
		earlier, now     string
		dropped, matters bool
	}{
		{earlier: gpu, now: gpu},
		{now: gpu},
		{earlier: gpu, dropped: true, matters: true},
		{earlier: gpu, now: "tolerations: [{operator: Exists}]", dropped: true},
		{earlier: "tolerations: [{key: slow, operator: Exists}]", dropped: true},
	} {
		rules, earlier := rulesOf(t, c.now), objecttest.Parse(t, "{"+c.earlier+"}")
		assert.Equal(t, c.dropped, rules.DropsToleration(earlier), "%+v", c)
		assert.Equal(t, c.matters, rules.NoLongerTolerates(node, earlier), "%+v", c)
	}
	assert.False(t, rulesOf(t, "").NoLongerTolerates(node, nil))
}

func TestWithoutNodes(t *testing.T) {
	t.Parallel()
	const host, zone = "{key: kubernetes.io/hostname, operator: ", "{key: zone, operator: Exists}"
	for spec, want := range map[string]bool{
		"nodeSelector: {kubernetes.io/hostname: a}":    true,
		"nodeSelector: {kubernetes.io/hostname: b}":    false,
		nodeRule(host + "In, values: [a]}, " + zone):   true,
		nodeRule(host + "In, values: [a, b]}," + zone): false,
		nodeRule(host + "NotIn, values: [b]}"):         false,
	} {
		assert.Equal(t, want, rulesOf(t, spec).Pinned() != "", spec)
	}

	pod := objecttest.Parse(t, "{nodeSelector: {zone: east, kubevirt.io/schedulable: 'true'}, "+nodeRule(zone+", {key: added, operator: DoesNotExist}")+"}")
	assert.Empty(t, rulesOf(t, "nodeSelector: {zone: east, kubernetes.io/hostname: a}, "+nodeRule(zone)).NewSince(pod))
	assert.Equal(t, []string{NodeSelector, Affinity}, rulesOf(t, "nodeSelector: {zone: west}, "+podRule("podAffinity", "db")).NewSince(pod))
}

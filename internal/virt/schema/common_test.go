package schema

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestManifestTypesCommonKinds(t *testing.T) {
	t.Parallel()
	const pod = `apiVersion: v1, kind: Pod, spec: `
	for _, c := range []struct{ object, given, want string }{
		{`apiVersion: apps/v1, kind: Deployment, spec: {replicas: %s}`, `"2"`, `2`},
		{`apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: %s}}`, `{maxSurge: "1", maxUnavailable: 25%}`, `{maxSurge: 1, maxUnavailable: 25%}`},
		{`apiVersion: apps/v1, kind: DaemonSet, spec: {template: {metadata: {labels: {tier: %s}}}}`, `1`, `"1"`},
		{`apiVersion: batch/v1, kind: CronJob, spec: {suspend: %s}`, `"False"`, `false`},
		{`apiVersion: v1, kind: Service, spec: {ports: [%s]}`, `{port: "80", targetPort: http}`, `{port: 80, targetPort: http}`},
		{`apiVersion: v1, kind: ConfigMap, data: %s`, `{port: 80, old: null}`, `{port: "80", old: null}`},
		{`apiVersion: storage.k8s.io/v1, kind: StorageClass, parameters: {copies: %s}`, `3`, `"3"`},
		{`apiVersion: kubevirt.io/v1, kind: KubeVirt, spec: {configuration: {migrations: {parallelMigrationsPerCluster: %s}}}`, `"5"`, `5`},
		{`apiVersion: example.org/v1, kind: Deployment, %s`, `metadata: {name: 1}, spec: {replicas: "2"}`, `metadata: {name: "1"}, spec: {replicas: "2"}`},
		{pod + `{containers: [{env: [{name: PORT, value: %s}]}]}`, `8080`, `"8080"`},
		{pod + `{containers: [{livenessProbe: {httpGet: {port: %s}}}]}`, `"80"`, `80`},
		{pod + `{containers: [{resources: {requests: %s}}]}`, `{cpu: 0.5, memory: 10m}`, `{cpu: "0.5", memory: 10m}`},
		{pod + `{containers: [%s]}`, `{$patch: delete, newer: "1"}`, `{$patch: delete, newer: "1"}`},
		{pod + `{volumes: [{secret: {defaultMode: %s}}]}`, `"0400"`, `"0400"`},
	} {
		var typer Typer
		typed := typer.Manifest(parse(t, "{"+fmt.Sprintf(c.object, c.given)+"}").(map[string]any))
		assert.Equal(t, parse(t, "{"+fmt.Sprintf(c.object, c.want)+"}"), typed)
		assert.NoError(t, typer.Err(), c.object)
	}

	var typer Typer
	typer.Manifest(parse(t, `{apiVersion: apps/v1, kind: Deployment, spec: {replicas: many}}`).(map[string]any))
	assert.ErrorContains(t, typer.Err(), "spec.replicas")
}

func TestEveryCommonKindLoads(t *testing.T) {
	t.Parallel()
	kinds := regexp.MustCompile(`(?m)^"(.+)/(\w+)":`).FindAllStringSubmatch(commonKinds, -1)
	assert.NotEmpty(t, kinds)
	for _, match := range kinds {
		kind := commonKindOf(map[string]any{"apiVersion": match[1], "kind": match[2]})
		assert.True(t, lookup(kind, []string{"metadata", "name"}).is(typeString), match[0])
	}
}

func BenchmarkLoadingADeployment(b *testing.B) {
	for b.Loop() {
		commonDefinitions{}.load("apps/v1/Deployment")
	}
}

func TestManifestHint(t *testing.T) {
	t.Parallel()
	deployment := map[string]any{"apiVersion": "apps/v1", "kind": "Deployment"}
	assert.Equal(t, "did you mean `replicas`?", ManifestHint(deployment, "spec.replica"))
	assert.Equal(t, "it belongs at `spec.template.spec.containers`", ManifestHint(deployment, "spec.containers"))
	assert.Contains(t, ManifestHint(deployment, "spec.template.spec.containers[0].resizePolicy"), "other versions")
	assert.Empty(t, ManifestHint(map[string]any{"apiVersion": "example.org/v1", "kind": "Widget"}, "spec.replica"))
}

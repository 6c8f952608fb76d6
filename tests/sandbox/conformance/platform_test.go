package conformance

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/pki"
)

func TestCredentials(t *testing.T) {
	c := newCluster(t)
	whoAmI := func(config *rest.Config) string {
		return c.as(config).must(http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}").text("status.userInfo.username")
	}

	ca, err := pki.Load(filepath.Join(filepath.Dir(kubeconfigPath()), "pki"))
	require.NoError(t, err)
	pair, err := ca.Client("operator")
	require.NoError(t, err)
	byCertificate := rest.AnonymousClientConfig(c.config)
	byCertificate.CertData, byCertificate.KeyData = pair.Cert, pair.Key
	assert.Equal(t, "operator", whoAmI(byCertificate))

	c.must(http.MethodPost, c.path("v1", "serviceaccounts"), "metadata: {name: robot}")
	byToken := rest.AnonymousClientConfig(c.config)
	byToken.BearerToken = c.must(http.MethodPost, c.path("v1", "serviceaccounts", "robot", "token"), "{}").text("status.token")
	assert.Equal(t, "system:serviceaccount:"+c.namespace+":robot", whoAmI(byToken))

	c.create("vm")
	c.must(http.MethodPost, c.path("rbac.authorization.k8s.io/v1", "rolebindings"),
		"{metadata: {name: edit}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: operator}]}")
	assert.Eventually(t, func() bool {
		return c.as(byCertificate).send(http.MethodPut, c.action(vms, "vm", "start"), dryRun).code == http.StatusAccepted
	}, patience, pollInterval, "the role edit takes in KubeVirt's")
	assert.Equal(t, http.StatusForbidden, c.as(byToken).send(http.MethodPut, c.action(vms, "vm", "start"), dryRun).code)
}

func TestWorkloads(t *testing.T) {
	c := newCluster(t)
	create := func(resource, name, image string) string {
		c.must(http.MethodPost, c.path("apps/v1", resource), `{metadata: {name: `+name+`}, spec: {selector: {matchLabels: {app: `+name+`}},
			template: {metadata: {labels: {app: `+name+`}}, spec: {containers: [{name: main, image: `+image+`}]}}}}`)
		return c.path("apps/v1", resource, name)
	}
	deployment, daemonSet := create("deployments", "web", "web"), create("daemonsets", "agent", "agent")
	create("deployments", "broken", "missing")
	c.await(deployment, "status.availableReplicas", "1")
	c.await(daemonSet, "status.numberReady", "2")
	pods := c.path("v1", "pods") + "?labelSelector=app="
	c.await(pods+"broken", "items.0.status.containerStatuses.0.state.waiting.reason", "ImagePullBackOff")
	c.must(http.MethodDelete, deployment, "")
	c.await(pods+"web", "items", "[]")

	assert.Equal(t, "Deployed", c.get("/apis/kubevirt.io/v1/namespaces/kubevirt/kubevirts/kubevirt").text("status.phase"))
}

func TestInertNamespace(t *testing.T) {
	c := newCluster(t, `labels: {`+knob+`inert: "true"}`)
	vm := c.create("vm", strategy("Sometimes"))
	vmi := c.must(http.MethodPost, c.virt(vmis), `{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance,
		metadata: {name: vm}, spec: {domain: {devices: {}}}, status: {phase: Running, nodeName: elsewhere}}`)
	assert.Equal(t, "Running", vmi.text("status.phase"))

	// A later VM in another namespace has been through the controller by the time it has a status.
	witness := c
	witness.namespace = "default"
	witness.create(c.namespace)
	witness.awaitState(c.namespace, "Stopped/VMINotExists")
	witness.must(http.MethodDelete, witness.virt(vms, c.namespace), "")
	assert.Equal(t, vm, c.get(c.virt(vms, "vm")))
	assert.Equal(t, vmi, c.get(c.virt(vmis, "vm")))
}

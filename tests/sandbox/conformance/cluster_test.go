// Package conformance checks a running sandbox against what real KubeVirt v1.9.0 and v1.4.0 were seen to do.
package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

const (
	patience     = 2 * time.Minute
	pollInterval = 200 * time.Millisecond
	knob         = "sandbox.virtgo.kubevirt/"

	vms  = "virtualmachines"
	vmis = "virtualmachineinstances"
)

func kubeconfigPath() string {
	return cmp.Or(os.Getenv("SANDBOX_KUBECONFIG"), "../../../.sandbox/kubeconfig")
}

// cluster is a client of the sandbox, for one test and in one namespace.
type cluster struct {
	t         *testing.T
	config    *rest.Config
	http      *http.Client
	namespace string
}

// newCluster makes the test parallel and gives it a namespace, with any metadata in the YAML.
func newCluster(t *testing.T, metadata ...string) cluster {
	return clusterAt(t, kubeconfigPath(), metadata...)
}

func clusterAt(t *testing.T, path string, metadata ...string) cluster {
	t.Parallel()
	kubeconfig, err := os.ReadFile(path)
	require.NoError(t, err, "these tests need a sandbox: run make sandbox-up")
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	require.NoError(t, err)
	c := cluster{t: t}.as(config)
	body := merge(t, append([]string{"generateName: conformance-"}, metadata...)...)
	c.namespace = c.must(http.MethodPost, "/api/v1/namespaces", `{"metadata":`+body+`}`).text("metadata.name")
	// This ends all activity for far fewer requests than deleting the namespace.
	t.Cleanup(func() {
		c.must(http.MethodPatch, "/api/v1/namespaces/"+c.namespace, `{"metadata":{"labels":{"`+knob+`inert":"true"}}}`)
	})
	return c
}

func (c cluster) as(config *rest.Config) cluster {
	var err error
	c.config = config
	c.http, err = rest.HTTPClientFor(config)
	require.NoError(c.t, err)
	return c
}

// run starts a parallel subtest, and gives it a name for its VM.
func (c cluster) run(title string, test func(c cluster, name string)) {
	c.t.Run(title, func(t *testing.T) {
		t.Parallel()
		sub := c
		sub.t = t
		test(sub, strings.ToLower(strings.NewReplacer(" ", "-", ",", "", ":", "").Replace(title)))
	})
}

type answer struct {
	code    int
	warning string
	body    string
	object
}

// String is the code and the message, or the code and the body if that is plain text.
func (a answer) String() string {
	if a.object == nil {
		return strings.TrimSpace(fmt.Sprint(a.code, " ", a.body))
	}
	return strings.TrimSpace(fmt.Sprint(a.code, " ", a.text("message")))
}

// send takes a body in YAML, and headers as names and values in turn.
func (c cluster) send(method, path, body string, headers ...string) answer {
	c.t.Helper()
	if body != "" {
		body = merge(c.t, body)
	}
	// The test's own context has ended when its clean-up runs.
	request, err := http.NewRequestWithContext(context.WithoutCancel(c.t.Context()), method, c.config.Host+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	result := answer{code: response.StatusCode, warning: response.Header.Get("Warning"), body: string(text)}
	if bytes.HasPrefix(text, []byte("{")) {
		require.NoError(c.t, json.Unmarshal(text, &result.object))
	}
	return result
}

func (c cluster) must(method, path, body string) object {
	c.t.Helper()
	result := c.send(method, path, body)
	require.Less(c.t, result.code, 300, "%s %s: %s", method, path, result)
	return result.object
}

// path is the URL path of a resource in the test's namespace, such as path("kubevirt.io/v1", vms, name).
func (c cluster) path(groupVersion string, elements ...string) string {
	root := "/apis/"
	if groupVersion == "v1" {
		root = "/api/"
	}
	return root + groupVersion + "/namespaces/" + c.namespace + "/" + strings.Join(elements, "/")
}

func (c cluster) virt(elements ...string) string { return c.path("kubevirt.io/v1", elements...) }

func (c cluster) action(elements ...string) string {
	return c.path("subresources.kubevirt.io/v1", elements...)
}

func (c cluster) get(path string) object { return c.must(http.MethodGet, path, "") }

func (c cluster) act(resource, name, action, body string) {
	c.t.Helper()
	c.must(http.MethodPut, c.action(resource, name, action), body)
}

func (c cluster) create(name string, patches ...string) object {
	c.t.Helper()
	return c.must(http.MethodPost, c.virt(vms), manifest(c.t, name, patches...))
}

func (c cluster) patch(resource, name string, patches ...string) object {
	c.t.Helper()
	return c.must(http.MethodPatch, c.virt(resource, name), merge(c.t, patches...))
}

// start creates a VM and waits until it is ready.
func (c cluster) start(name string, patches ...string) {
	c.t.Helper()
	vm := c.create(name, append([]string{strategy("Always")}, patches...)...)
	if vm.text("spec.runStrategy") == "Manual" {
		c.act(vms, name, "start", "")
	}
	c.awaitState(name, "Running ready")
}

// await polls an object until a field has a value. A missing object has the field "code" at 404.
func (c cluster) await(path, field, want string) object {
	c.t.Helper()
	return c.poll(path, want, func(obj object) string { return obj.text(field) })
}

func (c cluster) awaitState(name, want string) object {
	c.t.Helper()
	return c.poll(c.virt(vms, name), want, state)
}

func (c cluster) poll(path, want string, describe func(object) string) object {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		obj := c.send(http.MethodGet, path, "").object
		if got := describe(obj); got == want || time.Now().After(deadline) {
			require.Equal(c.t, want, got, path)
			return obj
		}
	}
}

// expect watches a VM from a version of it, and checks every state that it passes through.
func (c cluster) expect(from object, want ...string) object {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	url := fmt.Sprintf("%s%s?watch=true&fieldSelector=metadata.name=%s&resourceVersion=%s",
		c.config.Host, c.virt(vms), from.text("metadata.name"), from.text("metadata.resourceVersion"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	require.NoError(c.t, err)
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()

	var seen []string
	vm, last, events := from, state(from), json.NewDecoder(response.Body)
	for len(seen) < len(want) && assert.ObjectsAreEqual(want[:len(seen)], append([]string{}, seen...)) {
		var event struct {
			Type   string
			Object object
		}
		if events.Decode(&event) != nil {
			break
		}
		vm = event.Object
		now := state(vm)
		if event.Type == "DELETED" {
			now = "gone"
		}
		if now != last {
			seen, last = append(seen, now), now
		}
	}
	require.Equal(c.t, want, seen)
	return vm
}

// state sums up a VM: its printable status, "ready" or why not, and its queued requests.
func state(vm object) string {
	text := vm.text("status.printableStatus")
	if vm.text("status.ready") == "true" {
		text += " ready"
	} else if reason := vm.text("status.conditions.Ready.reason"); reason != "" {
		text += "/" + reason
	}
	for i := range 2 {
		if action := vm.text(fmt.Sprintf("status.stateChangeRequests.%d.action", i)); action != "" {
			text += " +" + action
		}
	}
	return text
}

type object map[string]any

// text is the value at a dotted path, as JSON unless it is a string, and empty if there is none.
// In a list, a step is a position, or an item's name or type. "|" stands for a dot in a key.
func (o object) text(path string) string {
	var value any = map[string]any(o)
	for step := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[strings.ReplaceAll(step, "|", ".")]
		case []any:
			value = nil
			for i, item := range parent {
				if fields, _ := item.(map[string]any); step == strconv.Itoa(i) || fields["name"] == step || fields["type"] == step {
					value = item
				}
			}
		default:
			return ""
		}
	}
	if text, isText := value.(string); isText || value == nil {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// merge lays YAML documents over each other as merge patches, and returns JSON.
func merge(t *testing.T, documents ...string) string {
	t.Helper()
	var result []byte
	for _, document := range documents {
		text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(document, "\t", " ")))
		require.NoError(t, err, document)
		if result != nil {
			text, err = jsonpatch.MergePatch(result, text)
			require.NoError(t, err, document)
		}
		result = text
	}
	return string(result)
}

const rootVolume = `{name: root, containerDisk: {image: "registry.example/disk:1"}}`

// manifest is a halted VM that can boot, with patches.
func manifest(t *testing.T, name string, patches ...string) string {
	t.Helper()
	return merge(t, append([]string{
		`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: "` + name + `"}}`,
		strategy("Halted"),
		domain(`memory: {guest: 2Gi}, devices: {disks: [{name: root, disk: {bus: virtio}}], interfaces: [{name: default, masquerade: {}}]}`),
		spec(`networks: [{name: default, pod: {}}], volumes: [` + rootVolume + `]`),
	}, patches...)...)
}

func strategy(name string) string { return "spec: {runStrategy: " + name + "}" }
func spec(fields string) string   { return "spec: {template: {spec: {" + fields + "}}}" }
func domain(fields string) string { return spec("domain: {" + fields + "}") }

// turn sets a knob, or removes it with the value null.
func turn(name, value string) string {
	return "metadata: {annotations: {" + knob + name + ": " + value + "}}"
}

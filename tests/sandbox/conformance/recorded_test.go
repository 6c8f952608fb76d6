package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"
)

var record = flag.String("record", "", "the kubeconfig of a real cluster, whose answers TestRecordedEdits writes to testdata")

// quiet is how long a real cluster's answer has to stay the same to be recorded.
const quiet = 10 * time.Second

type editCase struct {
	Since string
	Start json.RawMessage
	Steps []json.RawMessage
}

func readYAML[T any](t *testing.T, name string) (content T) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &content))
	return content
}

// TestRecordedEdits takes the steps of testdata/edits.yml, and requires after each what real KubeVirt showed.
func TestRecordedEdits(t *testing.T) {
	if *record != "" {
		recordEdits(clusterAt(t, *record))
		return
	}
	t.Parallel()
	for _, version := range []string{"1.9", "1.4"} {
		t.Run(version, func(t *testing.T) {
			recorded := readYAML[map[string][]string](t, "v"+version+".yml")
			newCluster(t, `annotations: {`+knob+`version: "`+version+`"}`).eachEdit(version, func(c cluster, name string, step int, refusal string) {
				require.Less(c.t, step, len(recorded[name]), "record this step")
				if refusal != "" {
					require.Equal(c.t, recorded[name][step], refusal)
					return
				}
				c.poll(c.virt(vms, name), recorded[name][step], c.outcome)
			})
		})
	}
}

func recordEdits(c cluster) {
	version := c.get("/apis/subresources.kubevirt.io/v1/version").text("gitVersion")
	for _, name := range []string{"office", "lab"} {
		c.must(http.MethodPost, c.path("k8s.cni.cncf.io/v1", "network-attachment-definitions"),
			`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: `+name+`}, spec: {config: '{"cniVersion": "0.3.1", "type": "bridge"}'}}`)
	}
	var mu sync.Mutex
	answers := map[string][]string{}
	c.t.Cleanup(func() {
		c.must(http.MethodDelete, "/api/v1/namespaces/"+c.namespace, "")
		text, err := yaml.Marshal(answers)
		require.NoError(c.t, err)
		require.False(c.t, c.t.Failed(), "nothing was recorded")
		header := "# Recorded by TestRecordedEdits from KubeVirt " + version + ", under its default rollout strategy. Do not edit.\n"
		require.NoError(c.t, os.WriteFile("testdata/"+version[:strings.LastIndex(version, ".")]+".yml", append([]byte(header), text...), 0o644))
	})
	c.eachEdit(version, func(c cluster, name string, _ int, answer string) {
		for since, refused := time.Now(), answer != ""; !refused && time.Since(since) < quiet; time.Sleep(pollInterval) {
			if now := c.outcome(c.get(c.virt(vms, name))); now != answer || now == unseen {
				answer, since = now, time.Now()
			}
		}
		mu.Lock()
		defer mu.Unlock()
		answers[name] = append(answers[name], answer)
	})
}

// eachEdit runs the cases side by side, and calls after when a step has been sent.
func (c cluster) eachEdit(version string, after func(c cluster, name string, step int, refusal string)) {
	objects := readYAML[[]json.RawMessage](c.t, "vm.yml")
	for _, text := range objects[:len(objects)-1] {
		var needed object
		require.NoError(c.t, json.Unmarshal(text, &needed))
		c.must(http.MethodPost, c.path(needed.text("apiVersion"), strings.ToLower(needed.text("kind"))+"s"), string(text))
	}
	for title, edit := range readYAML[map[string]editCase](c.t, "edits.yml") {
		if edit.Since != "" && !utilversion.MustParse(version).AtLeast(utilversion.MustParse(edit.Since)) {
			continue
		}
		c.run(title, func(c cluster, name string) {
			vm := []string{string(objects[len(objects)-1]), "metadata: {name: " + name + "}"}
			if edit.Start != nil {
				vm = append(vm, "spec: "+string(edit.Start))
			}
			c.must(http.MethodPost, c.virt(vms), merge(c.t, vm...))
			c.awaitState(name, "Running ready")
			for i, step := range edit.Steps {
				after(c, name, i, c.take(name, string(step)))
			}
		})
	}
}

// take sends one step, and returns the cluster's refusal of it, or "".
func (c cluster) take(name, step string) string {
	const migrations = "virtualmachineinstancemigrations"
	if step == `"migrate"` {
		made := c.must(http.MethodPost, c.virt(migrations),
			`{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {generateName: move-}, spec: {vmiName: `+name+`}}`)
		c.await(c.virt(migrations, made.text("metadata.name")), "status.phase", "Succeeded")
		return ""
	}
	if result := c.send(http.MethodPatch, c.virt(vms, name), "spec: "+step); result.code != http.StatusOK {
		return result.String()
	}
	return ""
}

const unseen = "the controller has not seen the edit"

// outcome sums up what KubeVirt's controllers have made of a VM's edits. It leaves out what only a node writes.
func (c cluster) outcome(vm object) string {
	if vm.text("status.desiredGeneration") != vm.text("metadata.generation") {
		return unseen
	}
	vmi := c.get(c.virt(vmis, vm.text("metadata.name")))
	var facts []string
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, name+"="+value)
		}
	}
	add("RestartRequired", vm.text("status.conditions.RestartRequired.message"))
	add("Failure", vm.text("status.conditions.Failure.message"))
	// MigrationRequired turns from False to True by the clock, so only its presence counts.
	facts = append(facts, slices.DeleteFunc([]string{"HotVCPUChange", "HotMemoryChange", "MigrationRequired"}, func(kind string) bool {
		return vm.text("status.conditions."+kind) == ""
	})...)
	for _, path := range []string{"domain.cpu.sockets", "domain.cpu.maxSockets", "domain.memory.guest", "domain.memory.maxGuest", "nodeSelector"} {
		add(path[strings.LastIndex(path, ".")+1:], vmi.text("spec."+path))
	}
	add("label", vmi.text("metadata.labels.tier"))
	for _, nic := range []string{"default", "office"} {
		for holder, spec := range map[string]string{"VM": vm.text("spec.template.spec.domain.devices.interfaces." + nic), "VMI": vmi.text("spec.domain.devices.interfaces." + nic)} {
			if nic != "default" || strings.Contains(spec, "state") {
				add(fmt.Sprint(holder, " NIC"), spec)
			}
		}
	}
	slices.Sort(facts)
	return strings.Join(facts, "; ")
}

package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const dryRun = "dryRun: [All]"

// The answers that actions give, without the words that name the object.
const (
	accepted       = "202"
	done           = "200"
	noVMI          = "404 not found"
	alreadyRunning = "409 VM is already running"
	notRunning     = "409 VM is not running"
	noRestart      = "409 VM is not running: Halted"
	needsGrace     = "409 Halted only supports manual stop requests with a shorter graceperiod"
	underway       = "500 Internal error occurred: unable to complete request: stop/start already underway"
	notPaused      = "409 VMI is not paused"
	vmiNotRunning  = "409 VMI is not running"
)

func cannotStart(strategy string) string {
	return "409 " + strategy + " does not support manual start requests"
}

func cannotRestart(strategy string) string {
	return "409 RunStategy " + strategy + " does not support manual restart requests"
}

// inState creates a VM with a run strategy and brings it into a state.
func (c cluster) inState(name, runStrategy, wanted string) {
	begin := func(patches ...string) {
		c.create(name, append(patches, strategy(runStrategy))...)
		if runStrategy == "Manual" {
			c.act(vms, name, "start", "")
		}
	}
	switch wanted {
	case "stopped":
		c.create(name, strategy(runStrategy))
	case "starting":
		begin(turn("start-delay", "hold"))
		c.await(c.virt(vmis, name), "status.phase", "Scheduled")
		c.awaitState(name, "Starting/GuestNotRunning")
	case "backing off":
		begin(turn("crash-on-boot", `"true"`), turn("back-off", "hold"))
		c.poll(c.virt(vms, name), "CrashLoopBackOff/VMINotExists", func(vm object) string { return strings.TrimSuffix(state(vm), " +Start") })
	default:
		c.start(name, strategy(runStrategy), turn("stop-delay", "hold"))
	}
	switch wanted {
	case "paused":
		c.act(vmis, name, "pause", "")
		c.await(c.virt(vms, name), "status.printableStatus", "Paused")
	case "stopping", "restarting":
		c.act(vms, name, map[string]string{"stopping": "stop", "restarting": "restart"}[wanted], "")
		c.await(c.virt(vms, name), "status.printableStatus", "Stopping")
	case "finished":
		c.patch(vmis, name, turn("guest", "poweroff"))
		c.awaitState(name, "Stopped/PodTerminating")
	}
}

func TestActionMatrix(t *testing.T) {
	c := newCluster(t)
	ofInstance := map[string][3]string{ // pause, unpause, softreboot
		"stopped":     {noVMI, noVMI, noVMI},
		"backing off": {noVMI, noVMI, noVMI},
		"starting":    {notRunning, vmiNotRunning, notRunning},
		"finished":    {notRunning, vmiNotRunning, notRunning},
		"running":     {done, notPaused, done},
		"stopping":    {done, notPaused, done},
		"restarting":  {done, notPaused, done},
		"paused":      {"409 VMI is already paused", done, "409 VMI is paused"},
	}
	for _, row := range []struct{ strategy, state, start, stop, forceStop, restart string }{
		{"Halted", "stopped", accepted, notRunning, notRunning, cannotRestart("Halted")},
		{"Always", "starting", alreadyRunning, accepted, accepted, accepted},
		{"Always", "running", alreadyRunning, accepted, accepted, accepted},
		{"Always", "paused", alreadyRunning, accepted, accepted, accepted},
		{"Always", "stopping", alreadyRunning, needsGrace, accepted, cannotRestart("Halted")},
		{"Always", "restarting", alreadyRunning, accepted, accepted, underway},
		{"Always", "backing off", cannotStart("Always"), accepted, accepted, noRestart},
		{"Manual", "stopped", accepted, notRunning, notRunning, noRestart},
		{"Manual", "running", alreadyRunning, accepted, accepted, accepted},
		{"Manual", "stopping", alreadyRunning, accepted, accepted, underway},
		{"Manual", "finished", accepted, notRunning, notRunning, accepted},
		{"RerunOnFailure", "running", alreadyRunning, accepted, accepted, accepted},
		{"RerunOnFailure", "backing off", underway, notRunning, notRunning, noRestart},
		{"Once", "running", alreadyRunning, accepted, accepted, cannotRestart("Once")},
		{"Once", "finished", cannotStart("Once"), accepted, accepted, cannotRestart("Once")},
	} {
		c.run(row.strategy+" "+row.state, func(c cluster, name string) {
			c.inState(name, row.strategy, row.state)
			before := c.get(c.virt(vms, name))
			ask := func(resource, action, body string) string {
				subject := fmt.Sprintf("%s.kubevirt.io %q", strings.TrimSuffix(resource, "s"), name)
				got := c.send(http.MethodPut, c.action(resource, name, action), body).String()
				return strings.NewReplacer("Operation cannot be fulfilled on "+subject+": ", "", subject+" ", "").Replace(got)
			}
			assert.Equal(c.t,
				[4]string{row.start, row.stop, row.forceStop, row.restart},
				[4]string{ask(vms, "start", dryRun), ask(vms, "stop", dryRun), ask(vms, "stop", "{dryRun: [All], gracePeriod: 0}"), ask(vms, "restart", dryRun)})
			got := [3]string{ask(vmis, "pause", dryRun), ask(vmis, "unpause", dryRun), ask(vmis, "softreboot", dryRun)}
			assert.Equal(c.t, ofInstance[row.state], got)
			after := c.get(c.virt(vms, name))
			for _, field := range []string{"spec", "status.stateChangeRequests"} {
				assert.Equal(c.t, before.text(field), after.text(field), "a dry run changed %s", field)
			}
		})
	}
}

func TestActionProtocol(t *testing.T) {
	c := newCluster(t)
	c.create("vm")
	start, restart := c.action(vms, "vm", "start"), c.action(vms, "vm", "restart")
	for _, tc := range []struct {
		got  answer
		want string
	}{
		{c.send(http.MethodPut, start, dryRun, "Accept", "application/json"), "406 406: Not Acceptable\n\nAvailable representations:"},
		{c.send(http.MethodPut, start, dryRun, "Accept", "application/json, */*"), accepted},
		{c.send(http.MethodPut, c.path("subresources.kubevirt.io/v1alpha3", vms, "vm", "start"), dryRun), accepted},
		{c.send(http.MethodPost, start, ""), "405 405: Method Not Allowed"},
		{c.send(http.MethodPut, c.action(vms, "vm", "pause"), ""), "404 404: Page Not Found"},
		{c.send(http.MethodPut, c.action(vms, "nope", "start"), ""), `404 virtualmachine.kubevirt.io "nope" not found`},
		{c.send(http.MethodPut, start, "paused: maybe"),
			"400 Can not unmarshal Request body to struct, error: json: cannot unmarshal string into Go struct field StartOptions.paused of type bool"},
		{c.send(http.MethodPut, restart, "gracePeriodSeconds: 5"), "400 For force restart, only gracePeriod=0 is supported for now"},
		{c.send(http.MethodPut, restart, "gracePeriodSeconds: -1"), "400 gracePeriod has to be greater or equal to 0"},
		{c.send(http.MethodGet, c.action(vmis, "vm", "guestosinfo"), ""), `500 virtualmachineinstance.kubevirt.io "vm" not found`},
		{c.send(http.MethodPut, c.action("expand-vm-spec"), manifest(t, "x", spec("domian: {}"))), "400 Object is not a valid VirtualMachine"},
		{c.send(http.MethodPut, start, dryRun, "Impersonate-User", "viewer"), `403 virtualmachines.subresources.kubevirt.io "vm" is forbidden: ` +
			`User "viewer" cannot update resource "virtualmachines/start" in API group "subresources.kubevirt.io" in the namespace "` + c.namespace + `"`},
	} {
		assert.Equal(t, tc.want, tc.got.String())
	}
	assert.Equal(t, "Halted", c.get(c.virt(vms, "vm")).text("spec.runStrategy"))

	c.must(http.MethodPut, start+"?dryRun=All", "")
	assert.Equal(t, "Always", c.awaitState("vm", "Running ready").text("spec.runStrategy"), "a dry run in the query is carried out")
	c.act(vmis, "vm", "softreboot", dryRun)
	assert.Equal(t, "1", c.get(c.virt(vmis, "vm")).text("metadata.annotations.sandbox|virtgo|kubevirt/soft-reboots"), "so is that of a soft reboot")

	applied := c.send(http.MethodPatch, c.virt(vms, "vm")+"?fieldManager=test", manifest(t, "vm"), "Content-Type", "application/apply-patch+yaml")
	assert.Contains(t, applied.String(), `409 Apply failed with 1 conflict: conflict with "virt-api"`)

	discovery := c.get("/apis/subresources.kubevirt.io/v1")
	assert.NotEmpty(t, discovery.text("resources.virtualmachines/start"))
	assert.Empty(t, discovery.text("resources.virtualmachines/addvolume"))
}

func TestGuestReports(t *testing.T) {
	c := newCluster(t)
	c.start("vm", turn("agent-delay", "hold"), turn("ip-delay", "hold"))
	vmi := c.virt(vmis, "vm")
	assert.Equal(t, "default", c.get(vmi).text("status.interfaces.0.name"))
	assert.Empty(t, c.get(vmi).text("status.interfaces.0.ipAddress"))
	for _, question := range []string{"guestosinfo", "userlist", "filesystemlist"} {
		got := c.send(http.MethodGet, c.action(vmis, "vm", question), "")
		assert.Equal(t, http.StatusInternalServerError, got.code)
		assert.Equal(t, `Operation cannot be fulfilled on virtualmachineinstance.kubevirt.io "vm": VMI does not have guest agent connected`, got.body)
	}

	c.patch(vms, "vm", turn("agent-delay", "1ms"), turn("ip-delay", "1ms"), turn("addresses", `"fe80::1"`))
	assert.Equal(t, "fe80::1", c.await(vmi, "status.conditions.AgentConnected.status", "True").text("status.interfaces.0.ipAddress"))
	assert.Equal(t, "fedora", c.get(c.action(vmis, "vm", "guestosinfo")).text("os.id"))
	assert.Equal(t, "cloud-user", c.get(c.action(vmis, "vm", "userlist")).text("items.0.userName"))
	assert.Equal(t, "/", c.get(c.action(vmis, "vm", "filesystemlist")).text("items.0.mountPoint"))
}

package e2e

import (
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	consoleModule     = "kubevirt_vm_console"
	consoleInfoModule = "kubevirt_vm_console_info"
	guestInfoModule   = "kubevirt_vm_guest_info"
)

func TestConsoleInfoReadsTheLogAndTheScreen(t *testing.T) {
	h := withServer(t, "Always", "")
	reader, proxy := harness.As(h.LeastPrivileged(consoleInfoModule)), h.Proxy()
	h.Run(consoleInfoModule, "{vm: web}", reader).Unchanged().NoWarnings().
		Equal("console_log", "[    0.000000] Linux version 6.11.4\n[  OK  ] Reached target Multi-User System.")
	turnServerKnob(h, "console-log", "one\ntwo\npassword=hunter2\n")
	h.Run(consoleInfoModule, "{vm: web, lines: 2}", reader).Equal("console_log", "two\npassword=********")
	h.Run(consoleInfoModule, "{vm: web, lines: 1, mask_secrets: false}", reader).Equal("console_log", "password=hunter2")

	picture := filepath.Join(h.Dir, "screen.png")
	shot := harness.Args{"vm": "web", "screenshot": picture}
	h.Run(consoleInfoModule, shot, harness.Check, harness.Through(proxy)).Unchanged().Equal("screenshot", nil)
	assert.NoFileExists(t, picture)
	for _, request := range proxy.Requests() {
		assert.NotRegexp(t, "/(console|screenshot)$", request.Path)
	}
	h.Run(consoleInfoModule, shot, reader).Unchanged().NoWarnings().Equal("screenshot", picture)
	_, err := png.Decode(strings.NewReader(harness.ReadFile(t, picture)))
	require.NoError(t, err)

	h.Run(consoleInfoModule, harness.Args{"vm": "web", "screenshot": h.Dir}).Failed("is a folder")
	h.Run(consoleInfoModule, "{vm: web, screenshot: later/a.png}").Failed("later does not exist")
	h.Run(consoleInfoModule, "{vm: web, screenshot: later/a.png}", harness.Check).Unchanged().Warned("unless an earlier one makes it")

	require.NoError(t, os.Remove(picture))
	proxy.Inject(faultproxy.Rule{Path: "/screenshot"}, faultproxy.HTML(200))
	h.Run(consoleInfoModule, shot, harness.Through(proxy)).Failed("is not a PNG")
	assert.NoFileExists(t, picture)

	h.Patch(harness.Namespace, h.Namespace, "metadata: {annotations: {"+vmKnob+"version: '1.4'}}")
	h.Eventually("the warning about VNC", func() bool {
		return strings.Contains(fmt.Sprint(h.Run(consoleInfoModule, shot, reader).OK().Warnings()), "disconnects whoever")
	})

	h.Run(vmModule, "{name: web, state: restarted, wait: true, spec: {domain: {devices: {logSerialConsole: false}}}}").Changed()
	h.Run(consoleInfoModule, "{vm: web}").Failed("set spec.domain.devices.logSerialConsole to true")
	h.Run(consoleInfoModule, shot).OK().Warned("is not logged")
}

func TestAFailedWaitShowsTheConsole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, `{name: web, run_strategy: Always, memory: 64Mi, wait: true,
		cloud_init_nocloud: {userData: "#cloud-config\npassword: `+planted+`"}}`).Changed()
	turnServerKnob(h, "console-log", "\x1b[31mKernel panic\x1b[0m\r\nchpasswd "+planted+"\r\n")
	const never, shown = "wait: true, wait_timeout: 0, wait_condition: {type: Never}", "Kernel panic\nchpasswd ********"
	for _, c := range []struct{ module, args, key string }{
		{vmModule, "name: web, state: started, " + never, "console_log"},
		{"kubevirt_fleet", "vms: [web], state: started, " + never, "vms[0].console_log"},
		{"kubevirt_resource", "definition: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: web}}, " + never, "console_log"},
		{"kubevirt_resource_info", "api_version: kubevirt.io/v1, kind: VirtualMachine, " + never, "console_log"},
		{"kubevirt_vm_info", "running: false, wait: true, wait_timeout: 0", "console_log"},
		{"vmi_info", never, "console_log"},
	} {
		h.Run(c.module, "{"+c.args+"}").Failed("timed out").Equal(c.key, shown)
	}
	h.Run("vmi_info", "{"+never+"}").Failed("timed out").Equal("console_log_from", h.Namespace+"/web")
	h.Run(vmModule, "{name: web, state: started, mask_secrets: false, "+never+"}").Failed("timed out").Equal("console_log", "Kernel panic\nchpasswd "+planted)
	h.Run(vmModule, "{name: web, state: started, "+never+"}", harness.As(h.LeastPrivileged(vmModule))).Failed("timed out").Equal("console_log", nil).Hides("forbidden")
}

func TestGuestModulesSayWhyThereIsNoGuest(t *testing.T) {
	h := withServer(t, "Halted", "")
	for module, args := range map[string]string{consoleModule: "dialog: [{send: x}]", consoleInfoModule: "lines: 1", guestInfoModule: "wait: true"} {
		h.Run(module, "{vm: web, "+args+"}").Failed("/web is stopped").Equal("changed", false)
		h.Run(module, "{vm: nobody, "+args+"}").Failed("/nobody not found")
	}
}

func TestConsoleAnswersPrompts(t *testing.T) {
	h := withServer(t, "Always", "")
	typist, proxy := harness.As(h.LeastPrivileged(consoleModule)), h.Proxy()
	const login = `{send: ""}, {expect: "login:", send: operator}, {expect: "Password:", send: ` + planted + `-typed}, {expect: "$ ", send: ` + planted + `-echoed}`
	dialog := func(last, more string) string {
		return fmt.Sprintf("{vm: web, _ansible_verbosity: 4, dialog: [%s, %s], %s}", login, last, more)
	}
	whole := dialog(`{expect: 'not f\w+', regex: true, send: "y"}, {expect: "not found"}`, "")

	h.Run(consoleModule, whole, harness.Check, harness.Through(proxy)).Changed().Equal("steps_done", 0).Hides(planted)
	for _, request := range proxy.Requests() {
		assert.NotContains(t, request.Path, "/console")
	}
	done := h.Run(consoleModule, whole, typist).Changed().Equal("steps_done", 6).Hides(planted, "operator")
	assert.Contains(t, done.Text("console_log"), "web login: ********\n")
	assert.Contains(t, done.Text("console_log"), "$ ********\n-bash: ********: command not found")

	h.Run(consoleModule, "{vm: web, wait_timeout: 1, dialog: [{expect: 'login:', send: 1}]}").
		Failed("timed out after 1 s at step 1 of 1", "the console said nothing").Equal("changed", false)
	h.Run(consoleModule, dialog("{expect: never}", "wait_timeout: 4")).
		Failed(`at step 5 of 5`, `waiting for "never"`, "command not found").Equal("changed", true).Equal("steps_done", 4).Hides(planted)
	h.Run(consoleModule, dialog("{regex: true}", "")).Failed("step 5 of dialog needs expect, send or both").Hides(planted)
	h.Run(consoleModule, dialog("{send: true}", "")).Failed("step 5 of dialog", "put it in quotes").Hides(planted)
	h.Run(consoleModule, dialog("{sned: x}", "")).Failed("sned").Hides(planted)
	h.Run(consoleModule, dialog("{send: 73196482}", "wait_timeout: soon")).Failed("wait_timeout").Hides("73196482")
	h.Run(consoleModule, whole, harness.As(h.LeastPrivileged(consoleInfoModule))).Failed("virtualmachineinstances/console", "403").Equal("changed", false)

	first := h.Start(consoleModule, "{vm: web, dialog: [{expect: never}]}")
	h.Eventually("a second task to take the console", func() bool {
		h.Run(consoleModule, `{vm: web, dialog: [{send: ""}, {expect: "login:"}]}`)
		return !first.Running()
	})
	first.Result().Failed("somebody else took the console")
}

func TestGuestInfoAsksTheAgent(t *testing.T) {
	h := withServer(t, "Always", "")
	asker := harness.As(h.LeastPrivileged(guestInfoModule))
	h.Run(guestInfoModule, "{vm: web, wait: true, wait_sleep: 0}", asker).Unchanged().NoWarnings().Equal("hostname", "web").Equal("os.id", "fedora").
		Equal("users[0].userName", "cloud-user").Equal("filesystems[0].mountPoint", "/").Equal("filesystems[0].usedBytes", 1<<30)

	turnServerKnob(h, "agent-delay", "hold")
	h.WaitFor(harness.VMI, "web", "status.conditions[type=AgentConnected]", nil)
	refused := h.Run(guestInfoModule, "{vm: web}", asker).Failed("no guest agent has connected", "qemu-guest-agent")
	assert.NotRegexp(t, `\b500\b`, refused.Text("msg"))
}

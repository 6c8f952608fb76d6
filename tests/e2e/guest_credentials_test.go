package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const credentialsModule = "kubevirt_vm_credentials"

func publicKey(number byte) string {
	blob := append([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), bytes.Repeat([]byte{number}, 32)...)
	return fmt.Sprintf("ssh-ed25519 %s key%d", base64.StdEncoding.EncodeToString(blob), number)
}

func grant(h *harness.Harness, options string, keys ...string) harness.Args {
	args := h.Parse("{vm: web, guest_user: fedora, _ansible_verbosity: 4, " + options + "}")
	if keys != nil {
		args["ssh_keys"] = keys
	}
	return args
}

func TestGuestCredentialsFromFirstKeyToRevocation(t *testing.T) {
	h := withServer(t, "Always", "")
	as := harness.As(h.LeastPrivileged(credentialsModule))
	one, two, three := publicKey(1), publicKey(2), publicKey(3)
	h.Run(credentialsModule, grant(h, "state: absent"), as).Unchanged().Warned("no key was removed").Equal("delivery", nil)

	first := h.FourRuns(credentialsModule, grant(h, "guest_password: "+planted, one), as)
	for _, run := range []*harness.Result{first.Check, first.Real} {
		run.Warned("replace the whole authorized_keys of fedora").Warned("only after a restart").Hides(plantedForms()...)
	}
	first.Again.Equal("delivery", "needs_restart").Equal("restart_required", true).Hides("replace the whole")
	secrets := first.Real.Texts("secrets")
	require.Len(t, secrets, 2)
	stored := func(secret int, key string) string {
		text, err := base64.StdEncoding.DecodeString(h.Get(harness.Secret, secrets[secret]).Text("data." + key))
		require.NoError(t, err)
		return string(text)
	}
	assert.Equal(t, planted, stored(1, "fedora"))

	restart := h.FourRuns(credentialsModule, grant(h, "restart_if_required: true", one), as)
	restart.Check.Equal("delivery", "on_its_way")
	restart.Real.NoWarnings().Equal("delivery", "synchronized").Equal("restart_required", false)
	guest := h.Get(harness.VMI, "web")
	assert.Equal(t, "True", guest.Text("status.conditions[type=AccessCredentialsSynchronized].status"))
	assert.Equal(t, []string{"fedora"}, guest.Texts("spec.accessCredentials[0].sshPublicKey.propagationMethod.qemuGuestAgent.users"))

	h.FourRuns(credentialsModule, grant(h, "restart_if_required: true", two, three), as).Real.NoWarnings().Equal("delivery", "on_its_way")
	h.Run(credentialsModule, grant(h, "", two), as).Unchanged().Equal("delivery", "on_its_way")
	assert.Equal(t, one+"\n"+two+"\n"+three+"\n", stored(0, "authorized_keys"))
	h.Run(credentialsModule, grant(h, "exclusive: true", three, two), as).Changed().Equal("ssh_keys", []string{three, two})
	h.Run(credentialsModule, grant(h, "exclusive: true, guest_password: "+planted), as).Unchanged().Warned("exclusive has no effect")
	h.Run(credentialsModule, grant(h, "state: absent, exclusive: true", two), as).Changed().Equal("ssh_keys", []string{three}).Warned("exclusive has no effect")
	for _, nothing := range []any{"", []string{}, []string{" "}} {
		h.Run(credentialsModule, overlaid(grant(h, "state: absent"), harness.Args{"ssh_keys": nothing}), as).Unchanged()
	}

	h.Run(cloneModule, "{vm: web, name: copy}").Changed().Warned("deleted with the VM web", secrets[0], secrets[1])
	h.Run(credentialsModule, "{vm: copy, guest_user: fedora, guest_password: another}", as, harness.Check).Warned("also takes a password for fedora", secrets[1])
	h.Run(credentialsModule, "{vm: copy, guest_user: root, guest_password: another}", as, harness.Check).NoWarnings()
	h.FourRuns(credentialsModule, grant(h, "state: absent"), as).Real.
		Warned("keeps the last password").Warned("get this change too: copy").Equal("delivery", "on_its_way")
	assert.Empty(t, stored(0, "authorized_keys")+stored(1, "fedora"))
	assert.Len(t, h.Get(harness.VM, "web").List("spec.template.spec.accessCredentials"), 2)
	assert.Equal(t, guest.Text("metadata.uid"), h.Get(harness.VMI, "web").Text("metadata.uid"), "changes reach the guest while it runs")
}

func TestGuestCredentialsThatCannotBeWritten(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(credentialsModule, grant(h, "", "-----BEGIN OPENSSH PRIVATE KEY-----\n"+planted)).Failed("is a private key").Hides(planted)
	h.Run(credentialsModule, grant(h, "", publicKey(1))).Changed().Equal("delivery", "needs_start").Equal("restart_required", false)

	turnServerKnob(h, "credentials-error", "no such user")
	h.Run(vmModule, "{name: web, state: started}").Changed()
	failed := h.Run(credentialsModule, grant(h, "stuck_timeout: 1", publicKey(1))).Failed("no such user").Equal("changed", false).Equal("delivery", nil)
	assert.Contains(t, failed.Text("console_log"), "Linux version")

	h.Run(vmModule, "{name: web, state: absent, wait: true}").Changed()
	h.Eventually("the Secret to go with its VM", func() bool { return len(h.List(harness.Secret)) == 0 })
}

package access

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

const (
	one = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	two = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC"
)

func TestParseKeys(t *testing.T) {
	limited := `from="10.0.0.1,10.0.0.2",command="echo a b" ` + one + " me"
	keys, err := ParseKeys([]string{"\uFEFF# ours\r\n" + one + "\r\n\r\n" + two + " you\r\n", limited})
	require.NoError(t, err)
	assert.Equal(t, []string{limited, two + " you"}, keys)

	for _, wrong := range []string{"~/.ssh/id_ed25519.pub", one[:len(one)-8], strings.Fields(one)[1], strings.Replace(one, "ed25519", "rsa", 1), "hunter2"} {
		_, err := ParseKeys([]string{two, wrong})
		require.ErrorContains(t, err, "item 2 of ssh_keys is not a whole public key", wrong)
		assert.NotContains(t, err.Error(), wrong)
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	for want, request := range map[string]Request{
		"needs ssh_keys or guest_password": {User: "me"},
		"ssh_keys is empty":                {User: "me", Keys: []string{}, Exclusive: true, Password: "x"},
		"more than one line":               {User: "me", Password: "a\nb"},
		"must be a Secret's key":           {User: `CORP\me`, Password: "x"},
	} {
		_, err := request.Grants("web")
		assert.ErrorContains(t, err, want)
	}
}

func TestSecretNames(t *testing.T) {
	assert.Equal(t, "web-keys-ed5407a7", secretName("web", "fedora", "keys"), "it is a stored format")
	rapid.Check(t, func(t *rapid.T) {
		vm := rapid.StringMatching(`[a-z][a-z0-9.-]{0,80}[a-z]`).Draw(t, "vm")
		name := secretName(vm, rapid.String().Draw(t, "user"), "password")
		assert.NoError(t, object.Label.Check(name+"-access-cred", "a pod's volume"))
	})
}

func TestASecretOfAnEarlierVMStartsAfresh(t *testing.T) {
	vm := func(uid string) object.Object {
		return objecttest.Parse(t, "{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: web, namespace: ns, uid: "+uid+"}}")
	}
	grant := func(key string) Grant { return Grant{Request{User: "me", Keys: []string{key}}, Keys, "keys"} }
	stored := grant(one).Plan(vm("old"), nil).Body
	assert.Nil(t, grant(one).Plan(vm("old"), stored))
	assert.Equal(t, []string{one, two}, KeysIn(grant(two).Plan(vm("old"), stored).Body))

	afresh := grant(two).Plan(vm("new"), stored).Body
	assert.Equal(t, []string{two}, KeysIn(afresh))
	assert.Equal(t, "new", afresh.Owner("VirtualMachine").String("uid"))

	// A backup tool drops owner references.
	stored.Remove("metadata", "ownerReferences")
	assert.Equal(t, []string{one, two}, KeysIn(grant(two).Plan(vm("new"), stored).Body))
}

func TestAddToKeepsOtherEntries(t *testing.T) {
	vm := objecttest.Parse(t, `spec: {template: {spec: {accessCredentials: [
 {sshPublicKey: {source: {secret: {secretName: team}}, propagationMethod: {qemuGuestAgent: {users: [me, you]}}}},
 {sshPublicKey: {source: {secret: {secretName: boot}}, propagationMethod: {noCloud: {}}}}]}}}`)
	grant := Grant{Request{User: "me"}, Keys, "ours"}
	grant.AddTo(vm)
	grant.AddTo(vm)
	assert.Len(t, Entries(vm), 3)
	assert.Equal(t, []string{"team"}, grant.OtherSecrets(vm))
}

func TestTheFirstSyncDoesNotVouchForALaterEdit(t *testing.T) {
	vmi := objecttest.Parse(t, "metadata: {creationTimestamp: '2026-01-01T12:00:00Z'}")
	now := time.Date(2026, 1, 1, 13, 0, 0, 0, time.UTC)
	for written, want := range map[string]bool{"11:59:00": true, "12:59:00": false, "12:30:00": true} {
		secret := objecttest.Parse(t, "metadata: {managedFields: [{time: '2026-01-01T"+written+"Z'}]}")
		assert.Equal(t, want, Confirmed(vmi, secret, now), written)
	}
}

package access

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Kind is what a grant holds, as accessCredentials names it.
type Kind string

// The kinds.
const (
	Keys     Kind = "sshPublicKey"
	Password Kind = "userPassword"
)

const keysFile = "authorized_keys"

// Request is what a task wants for one user.
type Request struct {
	User string
	// Keys is nil, and Password empty, if the task does not name them.
	Keys              []string
	Password          string
	Absent, Exclusive bool
}

// Grant is one of a user's two Secrets, and what is to become of it.
type Grant struct {
	Request
	Kind Kind
	// Secret is its name.
	Secret string
}

// Grants returns the parts of a request for the VM of that name.
func (r Request) Grants(vm string) (grants []Grant, err error) {
	// KubeVirt trims it too.
	r.Password = strings.TrimSpace(r.Password)
	everything := r.Absent && r.Keys == nil && r.Password == ""
	switch {
	case r.Keys != nil && len(r.Keys) == 0 && !r.Absent && r.Exclusive:
		return nil, errors.New("ssh_keys is empty; state: absent removes every key")
	case len(r.Keys) == 0 && r.Password == "" && !r.Absent:
		return nil, errors.New("state: present needs ssh_keys or guest_password")
	case strings.ContainsAny(r.Password, "\r\n"):
		return nil, errors.New("guest_password has more than one line")
	case r.Password != "" && len(validation.IsConfigMapKey(r.User)) > 0:
		return nil, fmt.Errorf("guest_user: KubeVirt cannot set a password for %q, because the name must be a Secret's key: letters, digits, -, _ and dots", r.User)
	}
	if len(r.Keys) > 0 || everything {
		grants = append(grants, Grant{r, Keys, secretName(vm, r.User, "keys")})
	}
	if r.Password != "" || everything {
		grants = append(grants, Grant{r, Password, secretName(vm, r.User, "password")})
	}
	return grants, nil
}

// secretName is a stored format. KubeVirt names a pod's volume after the Secret, so it has at most 51 characters and no dot.
func secretName(vm, user, suffix string) string {
	sum := sha256.Sum256([]byte(vm + "/" + user))
	return fmt.Sprintf("%s-%s-%x", stemOf(vm), suffix, sum[:4])
}

func stemOf(vm string) string {
	const longest = 32
	return strings.ReplaceAll(vm[:min(len(vm), longest)], ".", "-")
}

// SecretsOf returns the Secrets in a VM's accessCredentials that grants have made for it, and so are deleted with it.
func SecretsOf(vm object.Object) (names []string) {
	ours := regexp.MustCompile(`^` + regexp.QuoteMeta(stemOf(vm.Name())) + `-(keys|password)-[0-9a-f]{8}$`)
	for _, entry := range Entries(vm) {
		if name := cmp.Or(Grant{Kind: Keys}.secretOf(entry), Grant{Kind: Password}.secretOf(entry)); ours.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// Plan returns the write that the Secret needs, or nil. The Secret belongs to the VM.
func (g Grant) Plan(vm, stored object.Object) *object.Write {
	if stored == nil && g.Absent {
		return nil
	}
	wanted := stored.Clone()
	if stored == nil {
		wanted = object.Secrets.Named(vm.Namespace(), g.Secret).Stub()
	}
	if !ownership.Owns(vm, wanted) {
		// What an earlier VM of this name was given does not pass to this one.
		if wanted.Owner(vm.Kind()) != nil {
			wanted.Remove("data")
		}
		wanted.Set([]any{map[string]any(ownership.ReferenceTo(vm))}, "metadata", "ownerReferences")
	}
	switch {
	case g.Kind == Keys:
		held := KeysIn(wanted)
		if keys := g.keysAfter(held); !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(held))) {
			wanted.Set(encode(strings.Join(append(keys, ""), "\n")), "data", keysFile)
		}
	case g.Absent:
		wanted.Remove("data", g.User)
	default:
		wanted.Set(encode(g.Password), "data", g.User)
	}
	if stored == nil {
		return object.Create(wanted)
	}
	return object.Update(stored, wanted)
}

func (g Grant) keysAfter(held []string) []string {
	if g.Absent && g.Keys == nil || !g.Absent && g.Exclusive {
		return slices.Clone(g.Keys)
	}
	keys := slices.Clone(held)
	for _, key := range g.Keys {
		if g.Absent {
			keys = slices.DeleteFunc(keys, sameKey(key))
		} else {
			keys = withKey(keys, key)
		}
	}
	return keys
}

// KeysIn returns the keys in one of our Secrets.
func KeysIn(secret object.Object) []string {
	text, _ := base64.StdEncoding.DecodeString(secret.String("data", keysFile)) // The API server has checked it.
	return keyLines(string(text))
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// Entries returns the accessCredentials of a VM or a VMI.
func Entries(guest object.Object) []object.Object {
	return append(guest.Items("spec", "accessCredentials"), guest.Items("spec", "template", "spec", "accessCredentials")...)
}

func (g Grant) secretOf(entry object.Object) string {
	return entry.String(string(g.Kind), "source", "secret", "secretName")
}

// ListedIn reports whether a VM or VMI names the Secret.
func (g Grant) ListedIn(guest object.Object) bool {
	return slices.ContainsFunc(Entries(guest), func(entry object.Object) bool { return g.secretOf(entry) == g.Secret })
}

// AddTo names the Secret in a VM, after the entries that it has.
func (g Grant) AddTo(vm object.Object) {
	if g.ListedIn(vm) {
		return
	}
	agent := map[string]any{}
	if g.Kind == Keys {
		agent["users"] = []any{g.User}
	}
	entries, _ := vm.Get("spec", "template", "spec", "accessCredentials").([]any)
	vm.Set(append(entries, map[string]any{string(g.Kind): map[string]any{
		"source":            map[string]any{"secret": map[string]any{"secretName": g.Secret}},
		"propagationMethod": map[string]any{"qemuGuestAgent": agent},
	}}), "spec", "template", "spec", "accessCredentials")
}

// ForeignPasswords lists the Secrets of passwords in a VM that no grant has made for it. Only their keys tell whose they are.
func ForeignPasswords(vm object.Object) (names []string) {
	for _, entry := range Entries(vm) {
		if name := (Grant{Kind: Password}).secretOf(entry); name != "" && !slices.Contains(SecretsOf(vm), name) {
			names = append(names, name)
		}
	}
	return names
}

// OtherSecrets lists those from which the agent also takes this user's keys.
func (g Grant) OtherSecrets(vm object.Object) (names []string) {
	for _, entry := range Entries(vm) {
		users := entry.Strings(string(g.Kind), "propagationMethod", "qemuGuestAgent", "users")
		if slices.Contains(users, g.User) && g.secretOf(entry) != g.Secret {
			names = append(names, g.secretOf(entry))
		}
	}
	return names
}

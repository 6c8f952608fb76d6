// Package credentials gives a guest's user SSH keys and a password through KubeVirt's guest agent.
package credentials

import (
	"context"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/access"
)

// Options say who is to get into which VM.
type Options struct {
	// Name of the VM.
	VM string `option:"vm,required"`
	// Namespace of the VM.
	Namespace string `option:"namespace,required"`
	// The user, who has to exist in the guest.
	GuestUser string `option:"guest_user,required"`
	// The guest agent replaces the user's whole `authorized_keys`, so include the key that Ansible logs in with.
	// Each item is a public key, or several lines of them. Without this option the keys are left alone.
	SSHKeys []string `option:"ssh_keys,keep_blank"`
	// The user's password, in clear text. White space at its ends is dropped. Without this option the password is left alone.
	GuestPassword string `option:"guest_password,no_log"`
	// `absent` removes the given `ssh_keys`, or stops setting the password if `guest_password` is given. With neither, it
	// removes every key and stops setting the password. The guest keeps its last password: to revoke one, set another.
	State string `option:"state" default:"present" choices:"present,absent"`
	// Remove the other keys that this module has given the user. Keys from other Secrets in the VM's `accessCredentials` stay.
	Exclusive bool `option:"exclusive" default:"false"`
	// Restart a running guest if it needs that, which it does for a user's first keys and first password.
	RestartIfRequired bool `option:"restart_if_required" default:"false"`
}

// Secrets hides a private key that was given by mistake.
func (o *Options) Secrets() []string {
	return slices.DeleteFunc(slices.Clone(o.SSHKeys), func(key string) bool { return !access.IsPrivateKey(key) })
}

// Grants finds every fault that needs no request.
func (o *Options) Grants() ([]access.Grant, error) {
	request := access.Request{User: strings.TrimSpace(o.GuestUser), Password: o.GuestPassword, Absent: o.State == "absent", Exclusive: o.Exclusive}
	keys, err := access.ParseKeys(o.SSHKeys)
	if err != nil {
		return nil, err
	}
	// An empty variable must not turn "remove these" into "remove all".
	if o.SSHKeys != nil {
		request.Keys = append([]string{}, keys...)
	}
	return request.Grants(o.VM)
}

// Result is what became of a user's credentials. It is meaningful after a failure too.
type Result struct {
	// How far the credentials have got. `needs_start`: the VM is stopped. `needs_restart`: the running guest was started without them.
	// `on_its_way`: the guest agent is to write them, which for a change takes a minute or two and gives no signal.
	// `synchronized`: the agent has written them. Not returned by a failed wait, or if there was nothing to remove.
	Delivery access.Delivery `json:"delivery,omitzero"`
	// Whether the running guest gets the credentials only after a restart.
	RestartRequired bool `json:"restart_required"`
	// All the keys that this module gives the user now. Returned if the task concerns the keys.
	SSHKeys []string `json:"ssh_keys,omitzero"`
	// The names of the Secrets that the task concerns. They are deleted with the VM.
	Secrets []string `json:"secrets"`
	// What `delivery` means, as a sentence.
	Msg string `json:"msg,omitzero"`
	console.Evidence
	task.Timing
}

// job is the state of one Run.
type job struct {
	*task.Task
	opts Options
	out  *Result
	ref  object.Ref
	vm   object.Object
	// grants are those whose Secret exists, and secrets holds what became of each.
	grants  []access.Grant
	secrets []apply.Outcome
}

// Run writes the Secrets before the VM names them, since a VM whose Secret is missing cannot start.
func Run(ctx context.Context, t *task.Task, opts Options, grants []access.Grant, out *Result) (err error) {
	j := &job{Task: t, opts: opts, out: out, ref: virt.VMs.Named(opts.Namespace, opts.VM)}
	out.Secrets = []string{}
	defer func() { out.Timing = t.Timing() }()
	if opts.Exclusive && (opts.State == "absent" || opts.SSHKeys == nil) {
		t.Warn("exclusive has no effect without ssh_keys and state: present, so it removes no key")
	}
	if j.vm, err = t.Require(ctx, j.ref); err != nil {
		return err
	}
	// The guest as it was before the writes: a later one has them from its start.
	before, err := t.Client.Get(ctx, j.vmiRef())
	if err != nil {
		return err
	}
	for _, grant := range grants {
		if err := j.store(ctx, grant); err != nil {
			return err
		}
	}
	if err := j.list(ctx); err != nil || len(j.grants) == 0 {
		return err
	}
	return j.deliver(ctx, before)
}

func (j *job) vmiRef() object.Ref { return virt.VMIs.Named(j.ref.Namespace, j.ref.Name) }

func (j *job) store(ctx context.Context, grant access.Grant) error {
	ref := object.Secrets.Named(j.ref.Namespace, grant.Secret)
	outcome, err := j.Apply(ctx, apply.Goal{
		Ref:       ref,
		Plan:      func(stored object.Object) (*object.Write, error) { return grant.Plan(j.vm, stored), nil },
		AwaitGone: func(ctx context.Context, dying object.Object) error { return j.UntilGone(ctx, ref, dying) },
	})
	if err != nil {
		return err
	}
	if outcome.Changed && outcome.Before != nil {
		j.warnOfSharers(ctx, grant)
	}
	j.warnOfWhatStays(grant, outcome)
	if grant.Kind == access.Password {
		j.warnOfOtherPasswords(ctx, grant)
	}
	if outcome.Object == nil || grant.Absent && !grant.ListedIn(j.vm) {
		return nil
	}
	j.grants, j.secrets, j.out.Secrets = append(j.grants, grant), append(j.secrets, outcome), append(j.out.Secrets, grant.Secret)
	if grant.Kind == access.Keys {
		j.out.SSHKeys = append([]string{}, access.KeysIn(outcome.Object)...)
	}
	return nil
}

// list names the Secrets in the VM. An emptied one stays listed, since that is what empties the guest's file.
func (j *job) list(ctx context.Context) (err error) {
	if !access.Lacks(j.vm, j.grants) {
		return nil
	}
	before := j.vm
	if _, err = j.Unlocked(ctx, j.vm); err != nil {
		return err
	}
	j.vm, err = j.Edit(ctx, j.ref, func(vm object.Object) error {
		for _, grant := range j.grants {
			grant.AddTo(vm)
		}
		return nil
	})
	for _, grant := range j.grants {
		if err == nil && grant.Kind == access.Keys && !grant.ListedIn(before) && grant.OtherSecrets(before) == nil {
			j.Warnf("the guest agent of %s will replace the whole authorized_keys of %s: keys from the image, from cloud-init or added "+
				"in the guest are lost, which locks Ansible out unless its key is in ssh_keys", j.ref, grant.User)
		}
	}
	return err
}

// warnOfWhatStays says what a task that takes access away cannot take.
func (j *job) warnOfWhatStays(grant access.Grant, outcome apply.Outcome) {
	others := grant.OtherSecrets(j.vm)
	switch {
	case others != nil && (grant.Absent || grant.Exclusive):
		j.Warnf("%s also gives %s the keys in other Secrets, which this task leaves alone: %s", j.ref, grant.User, phrase.SomeOf(others))
	case !grant.Absent:
	case grant.Kind == access.Keys && !grant.ListedIn(j.vm):
		j.Warnf("this module does not manage the keys of %s in %s, so no key was removed from the guest", grant.User, j.ref)
	case grant.Kind == access.Password && outcome.Changed:
		j.Warnf("the guest of %s keeps the last password of %s; to revoke it, set another one", j.ref, grant.User)
	}
}

// warnOfOtherPasswords names the Secrets that compete with this module's, as those of a clone's source do.
func (j *job) warnOfOtherPasswords(ctx context.Context, grant access.Grant) {
	for _, name := range access.ForeignPasswords(j.vm) {
		switch secret, err := j.Client.Get(ctx, object.Secrets.Named(j.ref.Namespace, name)); {
		case err != nil:
			j.Warnf("%s also takes passwords from the Secret %s, which may have one for %s: %s", j.ref, name, grant.User, client.AsError(err).Cause)
		case secret.Get("data", grant.User) != nil:
			j.Warnf("%s also takes a password for %s from the Secret %s, which this task leaves alone and which may prevail; "+
				"remove it from the VM's accessCredentials", j.ref, grant.User, name)
		}
	}
}

// warnOfSharers names the VMs that a change reaches too. A clone copies the list of Secrets, not the Secrets.
func (j *job) warnOfSharers(ctx context.Context, grant access.Grant) {
	vms, err := j.Client.Find(ctx, virt.VMs.In(j.ref.Namespace))
	if err != nil {
		j.Warnf("other VMs that use the Secret %s get this change too, and finding them needs list on virtualmachines: %s", grant.Secret, client.AsError(err).Cause)
	}
	var sharers []string
	for _, vm := range vms {
		if vm.Name() != j.ref.Name && grant.ListedIn(vm) {
			sharers = append(sharers, vm.Name())
		}
	}
	if sharers != nil {
		j.Warnf("these VMs also use the Secret %s, and get this change too: %s", grant.Secret, phrase.SomeOf(sharers))
	}
}

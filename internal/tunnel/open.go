package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virtclient"
)

// open connects to the guest's port. Secrets go to the task, for masking.
func (r *request) open(ctx context.Context, runner *ansible.Runner) (kubevirtclient.StreamInterface, error) {
	if unset := slices.DeleteFunc(slices.Clone(r.needs), func(name string) bool { return os.Getenv(name) != "" }); len(unset) > 0 {
		return nil, errors.New(HowToSupply(unset))
	}
	client, err := virtclient.Connect(runner, r.connection)
	if err != nil {
		return nil, err
	}
	if err := r.checkCluster(ctx, client); err != nil {
		return nil, err
	}
	return r.dial(client.Connection())
}

// HowToSupply tells the user to set the variables that hold a tunnel's secrets.
func HowToSupply(variables []string) string {
	return "a secret cannot be put on ssh's command line: set " + strings.Join(variables, " and ") +
		" in the environment of ansible-playbook itself (in AAP, attach the credential to the job), or use a kubeconfig file"
}

// checkCluster keeps a playbook from running on a VM with the same name in another cluster. One cluster can have several URLs.
func (r *request) checkCluster(ctx context.Context, client *client.Client) error {
	used := client.Connection()
	if r.listedAt == "" || r.listedAt == used.Config.Host {
		return nil
	}
	elsewhere := fmt.Sprintf("it was found at %s, but %s leads to %s", r.listedAt, used.Source, used.Config.Host)
	vmi, err := client.Get(ctx, r.vmi())
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", elsewhere, err)
	case vmi == nil || cmp.Or(vmi.Owner("VirtualMachine").String("uid"), vmi.UID()) != r.guest.UID:
		return fmt.Errorf("%s, where that VM is not running", elsewhere)
	}
	return nil
}

func (r *request) dial(used *config.Connection) (kubevirtclient.StreamInterface, error) {
	var stream kubevirtclient.StreamInterface
	// KubeVirt's helper takes no context. If it is still waiting, it ends with the process.
	dialed := make(chan error, 1)
	go func() {
		dialed <- guard.Panics(func() (err error) {
			stream, err = kubevirtclient.AsyncSubresourceHelper(used.Config, virt.VMIs.Plural,
				r.guest.Namespace, r.guest.Name, fmt.Sprintf("portforward/%d/tcp", r.port), nil)
			return err
		})()
	}()
	limit := r.patience()
	select {
	case err := <-dialed:
		if err != nil {
			return nil, explain(err, used)
		}
		return stream, nil
	case <-time.After(limit):
		return nil, fmt.Errorf("no answer within %s: a firewall or NetworkPolicy may drop KubeVirt's packets to the guest, "+
			"or %s cannot be reached; ANSIBLE_TIMEOUT allows longer", limit, used.Config.Host)
	}
}

// patience ends before Ansible's connection timeout, at which ssh gives up without a cause.
func (r *request) patience() time.Duration {
	seconds, err := strconv.ParseUint(cmp.Or(r.sshTimeout, os.Getenv("ANSIBLE_SSH_TIMEOUT"), os.Getenv("ANSIBLE_TIMEOUT")), 10, 16)
	if err != nil || seconds == 0 {
		seconds = 10
	}
	return time.Duration(seconds) * time.Second * 8 / 10
}

// explain starts with what to do, because ssh shows only the first 400 bytes.
func explain(err error, used *config.Connection) error {
	refusal, ok := errors.AsType[*kubevirtclient.AsyncSubresourceError](err)
	if !ok {
		return err
	}
	said := strings.TrimSpace(strings.TrimPrefix(refusal.Error(), string(wording.InternalError)))
	has := func(text string) bool { return strings.Contains(said, text) }
	switch code := refusal.StatusCode; {
	case code == 0:
		return fmt.Errorf("%s cannot be reached: %s (settings from %s)", used.Config.Host, strings.TrimPrefix(said, "Can't connect to websocket: "), used.Source)
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%s rejected the credentials (401 Unauthorized) from %s", used.Config.Host, used.Source)
	case code == http.StatusForbidden:
		return fmt.Errorf("403 Forbidden, it takes get on virtualmachineinstances/portforward in subresources.kubevirt.io: %s", said)
	case code == http.StatusNotFound && has("virtualmachineinstance"):
		return fmt.Errorf("the VM is not running: %s", said)
	case has("connection refused"):
		return fmt.Errorf("the guest refused the connection, so nothing listens there (yet): %s", said)
	case has("no route to host"), has("network is unreachable"), has("timed out"), has("i/o timeout"):
		return fmt.Errorf("KubeVirt has no route to the guest, which may still be booting or have no address on the pod network: %s", said)
	case has("bad handshake"):
		return fmt.Errorf("%s answered %d %s to the WebSocket request: check that KubeVirt is installed, "+
			"and that any proxy on the way passes WebSockets", used.Config.Host, code, http.StatusText(code))
	default:
		return errors.New(said)
	}
}

package tunnel

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// Exported inventories store the command line, so a flag is never renamed or dropped.
const (
	flagKubeconfig = "kubeconfig"
	flagGroup      = "impersonate-group"
	flagNeeds      = "needs"
	flagListedAt   = "listed-at"
	flagUID        = "uid"
	flagSSHTimeout = "ssh-timeout"
)

type optionFlag[T any] struct {
	name  string
	value *T
}

func textFlags(o *config.Options) []optionFlag[string] {
	return []optionFlag[string]{
		{"context", &o.Context}, {"host", &o.Host}, {"username", &o.Username},
		{"ca-cert", &o.CACert}, {"client-cert", &o.ClientCert}, {"client-key", &o.ClientKey},
		{"proxy", &o.Proxy}, {"no-proxy", &o.NoProxy}, {"impersonate-user", &o.ImpersonateUser},
	}
}

func switchFlags(o *config.Options) []optionFlag[*bool] {
	return []optionFlag[*bool]{{"validate-certs", &o.ValidateCerts}, {"persist-config", &o.PersistConfig}}
}

// request is a command line, understood.
type request struct {
	guest      Guest
	port       int
	connection config.Options
	// needs are the variables that must be set.
	needs []string
	// listedAt is the URL of the API server that knew the guest.
	listedAt string
	// sshTimeout is Ansible's connection timeout in seconds, if the ssh_tunnel lookup gave it.
	sshTimeout string
}

func (r *request) vmi() object.Ref {
	return virt.VMIs.Named(r.guest.Namespace, r.guest.Name)
}

func parseRequest(args []string) (*request, error) {
	r := &request{}
	flags := flag.NewFlagSet(Command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, option := range textFlags(&r.connection) {
		flags.StringVar(option.value, option.name, "", "")
	}
	for _, option := range switchFlags(&r.connection) {
		flags.BoolFunc(option.name, "", func(text string) error {
			value, err := strconv.ParseBool(text)
			*option.value = &value
			return err
		})
	}
	collect := func(list *[]string) func(string) error {
		return func(value string) error { *list = append(*list, value); return nil }
	}
	flags.Func(flagKubeconfig, "", func(paths string) error { r.connection.Kubeconfig = paths; return nil })
	flags.Func(flagGroup, "", collect(&r.connection.ImpersonateGroups))
	flags.Func(flagNeeds, "", collect(&r.needs))
	flags.StringVar(&r.listedAt, flagListedAt, "", "")
	flags.StringVar(&r.guest.UID, flagUID, "", "")
	flags.StringVar(&r.sshTimeout, flagSSHTimeout, "", "")
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; if a newer virtgo.kubevirt wrote this command, update this one", err)
	}

	var qualified bool
	if r.guest.Namespace, r.guest.Name, qualified = strings.Cut(flags.Arg(0), "/"); !qualified || flags.NArg() != 2 {
		return nil, errors.New("expected the arguments NAMESPACE/NAME and PORT, after any flags")
	}
	port, err := strconv.ParseUint(flags.Arg(1), 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("%q is not a port from 1 to 65535", flags.Arg(1))
	}
	r.port = int(port)
	return r, r.vmi().Validate()
}

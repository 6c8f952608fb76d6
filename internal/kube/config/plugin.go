package config

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/internal/kube/redact"
)

// plugin is a kubeconfig's exec plugin. client-go's own runner does not suit an unattended task: it cannot be
// timed out, and it sends the plugin's explanation of a failure to standard error, not to the caller.
type plugin struct {
	config  *clientcmdapi.ExecConfig
	request []byte
	timeout time.Duration
	secrets []string
}

func (c *Connection) usePlugin(p *profile) error {
	config := p.user.Exec
	if config.Command == "" {
		return errors.New("the user's exec plugin has no command")
	}
	if config.InteractiveMode == clientcmdapi.AlwaysExecInteractiveMode {
		return fmt.Errorf("the credential plugin %s needs a terminal (interactiveMode: Always), and a task has none", config.Command)
	}
	request, err := c.pluginRequest(p)
	if err != nil {
		return err
	}
	c.addSecrets(pluginSecrets(config)...)
	source := &plugin{config: config, request: request, timeout: c.RequestTimeout, secrets: c.Secrets}
	return c.useRenewable(c.shared(source.run, p, config.Command, config.Args, config.Env, request))
}

// pluginRequest is the value of KUBERNETES_EXEC_INFO. Every version of the protocol has the same fields.
func (c *Connection) pluginRequest(p *profile) ([]byte, error) {
	request := clientauth.ExecCredential{TypeMeta: metav1.TypeMeta{
		Kind:       "ExecCredential",
		APIVersion: cmp.Or(p.user.Exec.APIVersion, clientauth.SchemeGroupVersion.String()),
	}}
	if p.user.Exec.ProvideClusterInfo {
		request.Spec.Cluster = &clientauth.Cluster{
			Server:                   c.Config.Host,
			TLSServerName:            c.Config.ServerName,
			InsecureSkipTLSVerify:    c.Config.Insecure,
			CertificateAuthorityData: c.Config.CAData,
			ProxyURL:                 c.Proxy,
			DisableCompression:       c.Config.DisableCompression,
		}
		request.Spec.Cluster.Config.Object = p.cluster.Extensions["client.authentication.k8s.io/exec"]
	}
	return json.Marshal(request)
}

func (p *plugin) run(ctx context.Context) (*credential, error) {
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()

	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(limited, p.config.Command, p.config.Args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.Env = os.Environ()
	for _, v := range p.config.Env {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	command.Env = append(command.Env, "KUBERNETES_EXEC_INFO="+string(p.request))
	// An agent that the plugin leaves running may hold its output open.
	command.WaitDelay = time.Second
	command.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(command.SysProcAttr)

	var problem string
	switch err := command.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		answer, err := parseCredential(stdout.Bytes())
		if err == nil {
			return answer, nil
		}
		problem = err.Error()
	case ctx.Err() != nil:
		problem = "was stopped before it answered"
	case limited.Err() != nil:
		problem = fmt.Sprintf("gave no answer in %s (request_timeout); is it waiting for a login?", p.timeout)
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		problem = "was not found on the host where the module runs"
		stderr.WriteString(p.config.InstallHint)
	default:
		problem = fmt.Sprintf("failed (%v)", withoutPath(err))
	}
	if said := lastWords(stderr.String(), p.secrets); said != "" {
		problem += ": " + said
	}
	return nil, fmt.Errorf("the credential plugin %s %s", p.config.Command, problem)
}

// lastWords is the end of what another program said, on one line, without the secrets that we know.
func lastWords(text string, secrets []string) string {
	const limit = 1000
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, redact.PartMask)
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		text = "..." + text[len(text)-limit:]
	}
	return strings.ToValidUTF8(text, "")
}

// parseCredential never quotes the output, which is likely to hold a token even when it is malformed.
func parseCredential(output []byte) (*credential, error) {
	var answer clientauth.ExecCredential
	document, err := yaml.YAMLToJSON(output)
	if err != nil || json.Unmarshal(document, &answer) != nil || answer.Status == nil {
		return nil, errors.New("did not print an ExecCredential with a status")
	}
	result := &credential{status: *answer.Status}
	result.status.Token = strings.TrimSpace(result.status.Token)
	if status := answer.Status; status.ClientCertificateData != "" || status.ClientKeyData != "" {
		pair, err := tls.X509KeyPair([]byte(status.ClientCertificateData), []byte(status.ClientKeyData))
		if err != nil {
			return nil, fmt.Errorf("printed an unusable certificate and key (%w)", err)
		}
		result.certificate = &pair
	} else if result.status.Token == "" {
		return nil, errors.New("printed neither a token nor a certificate")
	}
	return result, nil
}

package config

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"

	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
)

// Memory holds credentials between the tasks of one run.
type Memory interface {
	// Update calls update with what is held under the key, or nil, and holds what that returns unless it is nil.
	// Other tasks wait for the key meanwhile. If the memory fails, or ctx ends, update is still called, with nil.
	Update(ctx context.Context, key string, update func(held []byte) []byte)
}

// KeepsConnection reports whether a task may share its connection and credentials with the run's other tasks.
func (o Options) KeepsConnection() bool {
	keep := new(settings).pickBool(o.KeepConnection, "keep_connection")
	return keep == nil || *keep
}

// shared makes a source ask the other tasks first. definition is all in the kubeconfig that decides its answer.
func (c *Connection) shared(source credentialSource, p *profile, definition ...any) credentialSource {
	if c.memory == nil {
		return source
	}
	key, err := c.credentialKey(p, definition)
	if err != nil {
		return source
	}
	// A source is asked again only when its last answer has expired or was refused.
	var last *credential
	return func(ctx context.Context) (answer *credential, err error) {
		patience, cancel := context.WithTimeout(ctx, c.RequestTimeout)
		defer cancel()
		c.memory.Update(patience, key, func(held []byte) []byte {
			if answer, err = parseCredential(held); err == nil && !answer.expired() && !answer.equals(last) {
				return nil
			}
			if answer, err = source(ctx); err != nil {
				return nil
			}
			fresh, _ := json.Marshal(clientauth.ExecCredential{Status: &answer.status})
			return fresh
		})
		if err == nil {
			last = answer
		}
		return answer, err
	}
}

// credentialKey covers the whole environment, since any variable may pick a plugin's account, as AWS_PROFILE does.
// It covers the kubeconfig's time too: a new login often rewrites the file with the same content.
func (c *Connection) credentialKey(p *profile, definition []any) (string, error) {
	folder, _ := os.Getwd()
	var written int64
	if info, err := os.Stat(p.user.LocationOfOrigin); err == nil {
		written = info.ModTime().UnixNano()
	}
	digest := sha256.New()
	err := json.NewEncoder(digest).Encode([]any{definition, c.Config.Host, p.userName, written, folder, slices.Sorted(slices.Values(os.Environ()))})
	return hex.EncodeToString(digest.Sum(nil)), err
}

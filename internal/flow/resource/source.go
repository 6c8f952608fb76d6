package resource

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/manifest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/textfile"
)

const (
	// controllerFiles is the key in definition under which the action plugin passes
	// what it read for src or rendered for template: a list of name and base64.
	controllerFiles = "_virtgo_files"
)

// document is an object as it was given.
type document struct {
	object object.Object
	// origin tells where, as in "object 2 of web.yml". It is empty for an object that only the options describe.
	origin string
}

// blame says in an error which object it is about.
func (d document) blame(err error) error {
	if d.origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", d.origin, err)
}

// Secrets returns the credentials in the URL of src, which are masked even if the options are refused.
func (o *Options) Secrets() []string { return redact.Credentials(o.Src) }

// HideSources keeps the files' content, and the values of a JSON patch, out of what Ansible shows of a task. Call it first.
func HideSources(runner *ansible.Runner) {
	runner.EditInvocation(func(args map[string]any) {
		for _, file := range object.Object(args).Items("definition", controllerFiles) {
			delete(file, "base64")
		}
		// An operation's path does not tell whether its text is a secret.
		for _, operation := range append(object.Object(args).Items("json_patch"), object.Object(args).Items("patch")...) {
			switch operation["value"].(type) {
			case string, map[string]any, []any:
				operation["value"] = redact.Mask
			}
		}
	})
}

// read returns every object that the options give. timeout bounds a download.
func (o *Options) read(ctx context.Context, timeout time.Duration) ([]document, error) {
	wrapper, _ := o.Definition.(map[string]any)
	switch {
	case !o.hasManifest():
		return []document{{object: object.Object{}}}, nil
	case o.Template != nil:
		return nil, errors.New("template needs the collection's action plugin; in a module that runs alone, give definition a template lookup")
	case o.Src != "":
		content, err := readSource(ctx, o.Src, timeout)
		if err != nil {
			return nil, fmt.Errorf("cannot read src: %w", err)
		}
		return parseFile(new(manifest.Reader), o.Src, content)
	case wrapper[controllerFiles] != nil:
		return parseControllerFiles(object.Object(wrapper).Items(controllerFiles))
	default:
		objects, err := manifest.Objects(o.Definition)
		return documents("definition", objects, err)
	}
}

func parseControllerFiles(files []object.Object) ([]document, error) {
	var all []document
	var reader manifest.Reader
	for _, file := range files {
		content, err := base64.StdEncoding.DecodeString(file.String("base64"))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file.String("name"), err)
		}
		found, err := parseFile(&reader, file.String("name"), content)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func parseFile(reader *manifest.Reader, name string, content []byte) ([]document, error) {
	if strings.HasPrefix(string(content), "$ANSIBLE_VAULT;") {
		return nil, fmt.Errorf("cannot read %s: it is vaulted, and only a file on the controller can be decrypted", name)
	}
	objects, err := reader.Parse(content)
	return documents(name, objects, err)
}

func documents(source string, objects []map[string]any, err error) ([]document, error) {
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", source, err)
	}
	found := make([]document, len(objects))
	for i, o := range objects {
		found[i] = document{o, fmt.Sprintf("object %d of %s", i+1, source)}
	}
	if len(found) == 1 {
		found[0].origin = source
	}
	return found, nil
}

func readSource(ctx context.Context, src string, timeout time.Duration) ([]byte, error) {
	if strings.HasPrefix(src, "https://") || strings.HasPrefix(src, "http://") {
		return download(ctx, src, timeout)
	}
	if strings.Contains(src, "://") {
		return nil, errors.New("a URL must start with https:// or http://")
	}
	content, err := textfile.Read(textfile.ExpandPath(src))
	if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s is a folder; loop over its files with the fileglob lookup", src)
	}
	return content, err
}

// download uses none of the cluster's connection settings: the file is on another server.
func download(ctx context.Context, address string, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if wrapper, failed := errors.AsType[*url.Error](err); failed {
		// The wrapper names the last redirect's URL, which may be signed.
		return nil, fmt.Errorf("%s: %w", address, wrapper.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return nil, fmt.Errorf("%s is a web page; give the URL of the raw file", address)
	}
	return textfile.ReadAll(response.Body)
}

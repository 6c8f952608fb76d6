package ansible

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/textfile"
)

const (
	maxDepth = 100

	// The action plugin's private arguments.
	keyModule     = "_virtgo_module"
	keyProgress   = "_virtgo_progress"
	keyDirectory  = "_virtgo_directory"
	keyRunFolder  = "_virtgo_run_folder"
	keyRunProcess = "_virtgo_run_process"
)

var errTooDeep = errors.New("values are nested deeper than 100 levels")

// ReadArgs reads one JSON object of at most 64 MB, nested no deeper than 100 levels.
// Its numbers come as int64 and float64.
func ReadArgs(r io.Reader) (map[string]any, error) {
	data, err := textfile.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return parseJSONObject(bytes.TrimPrefix(data, []byte("\ufeff")))
}

func parseJSONObject(data []byte) (map[string]any, error) {
	for _, depth := range punctuation(data) {
		if depth > maxDepth {
			return nil, errTooDeep
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
		return nil, errors.New("expected a JSON object, found nothing")
	} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, err)
	} else if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, fmt.Errorf("invalid JSON: more text follows byte %d", decoder.InputOffset())
	}
	value = jsonvalue.Copy(value)
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("expected a JSON object, found a value of type %s", pythonType(value))
	}
	return object, nil
}

// settings is what Ansible and the action plugin pass beside the options.
type settings struct {
	module, calledAs, directory               string
	checkMode, diffMode, noLog, ignoreUnknown bool
	progress                                  bool
	verbosity                                 int
	playbook                                  Playbook
}

// Playbook is the run that a task is part of. It is known only to a task that runs in place on the controller.
type Playbook struct {
	// Folder is the private one that Ansible removes at the end of the run.
	Folder string
	// Process is the id of Ansible's main process.
	Process int
}

// takeSettings removes the private keys from args. It accepts any that it does
// not know, since Ansible's set moves between releases.
func takeSettings(args map[string]any) (settings, error) {
	var s settings
	s.module, _ = args[keyModule].(string)
	s.calledAs, _ = args["_ansible_module_name"].(string)
	s.directory, _ = args[keyDirectory].(string)
	verbosity, _ := toInt(args["_ansible_verbosity"])
	s.verbosity = int(verbosity)
	s.playbook.Folder, _ = args[keyRunFolder].(string)
	process, _ := toInt(args[keyRunProcess])
	s.playbook.Process = int(process)
	for key, flag := range map[string]*bool{
		"_ansible_check_mode":          &s.checkMode,
		"_ansible_diff":                &s.diffMode,
		"_ansible_no_log":              &s.noLog,
		"_ansible_ignore_unknown_opts": &s.ignoreUnknown,
		keyProgress:                    &s.progress,
	} {
		// Reading a garbled check mode as false would make real changes.
		var err error
		if *flag, err = toBool(args[key]); err != nil && args[key] != nil {
			return s, fmt.Errorf("%s: %w", key, err)
		}
	}
	maps.DeleteFunc(args, func(key string, _ any) bool {
		return strings.HasPrefix(key, "_ansible_") || strings.HasPrefix(key, "_virtgo_")
	})
	return s, nil
}

package vmspec

import (
	"maps"
	"slices"
	"strings"
)

func isBlank(value any) bool {
	text, isText := value.(string)
	return isText && strings.TrimSpace(text) == ""
}

// withoutBlanks copies a mapping without its blank values, which stand for "not given", as an unanswered survey
// leaves them. A mapping that held nothing else goes with them, and is nil.
func withoutBlanks(given map[string]any) map[string]any {
	if len(given) == 0 {
		return given
	}
	kept := map[string]any{}
	for key, value := range given {
		switch value := value.(type) {
		case map[string]any:
			switch inner := withoutBlanks(value); {
			// These mappings are the guest's text.
			case key == "userData" || key == "networkData":
				kept[key] = value
			case inner != nil:
				kept[key] = inner
			// cdrom: {bus: ""} still asks for a CD-ROM.
			case key == "cdrom" || key == "lun":
				kept[key] = map[string]any{}
			}
		case []any:
			kept[key] = itemsWithoutBlanks(value)
		default:
			if !isBlank(value) {
				kept[key] = value
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func itemsWithoutBlanks(items []any) []any {
	kept := make([]any, 0, len(items))
	for _, item := range items {
		if mapping, isMapping := item.(map[string]any); !isMapping {
			kept = append(kept, item)
		} else if mapping = withoutBlanks(mapping); mapping != nil {
			kept = append(kept, mapping)
		}
	}
	return kept
}

// givenMatcher is withoutBlanks for an instancetype or a preference, whose kind means nothing beside a blank name.
func givenMatcher(matcher map[string]any) map[string]any {
	kept := withoutBlanks(matcher)
	if isBlank(matcher["name"]) && kept["inferFromVolume"] == nil {
		return nil
	}
	return kept
}

// givenOptions copies one VM's options without the blank ones, so that those do not cancel a default.
func givenOptions(options map[string]any) map[string]any {
	kept := maps.Clone(options)
	for option, value := range options {
		mapping, _ := value.(map[string]any)
		switch {
		// These stay blank and are refused: a default in their place would pick another VM.
		case option == "name" || option == "namespace":
		case isBlank(value):
			delete(kept, option)
		case mapping == nil || slices.Contains([]string{"spec", "definition", "labels", "annotations"}, option):
		case withoutBlanks(mapping) == nil, slices.Contains(matchers(), option) && givenMatcher(mapping) == nil:
			delete(kept, option)
		default:
			kept[option] = withoutBlanks(mapping)
		}
	}
	return kept
}

package released

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// facts holds what is true of each subject, such as "type str" of "module kubevirt_vm option name".
type facts map[string][]string

func parse(text string) facts {
	all := facts{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			subject, fact, _ := strings.Cut(line, ": ")
			all.add(subject, fact)
		}
	}
	return all
}

func (f facts) add(subject, fact string) {
	if !slices.Contains(f[subject], fact) {
		f[subject] = append(f[subject], fact)
	}
}

func (f facts) String() string {
	var text strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(f)) {
		for _, fact := range f[subject] {
			text.WriteString(subject + ": " + fact + "\n")
		}
	}
	return text.String()
}

func kindOf(fact string) string {
	kind, _, _ := strings.Cut(fact, " ")
	return kind
}

func (f facts) has(subject, kind string) bool {
	return slices.ContainsFunc(f[subject], func(fact string) bool { return kindOf(fact) == kind })
}

// ownerOf returns the plugin or option that an option belongs to, and "" for any other subject.
func ownerOf(subject string) string {
	plugin, path, isOption := strings.Cut(subject, " option ")
	if !isOption {
		return ""
	}
	if dot := strings.LastIndex(path, "."); dot >= 0 {
		return plugin + " option " + path[:dot]
	}
	return plugin
}

// breaks lists the differences that could break a playbook written for the release.
func breaks(released, today facts) (found []string) {
	for subject, known := range released {
		if today[subject] == nil {
			found = append(found, subject+": is gone")
			continue
		}
		for _, fact := range known {
			kind := kindOf(fact)
			relaxed := kind == "required" || (kind == "choice" || kind == "closed") && !today.has(subject, kind)
			if !relaxed && !slices.Contains(today[subject], fact) {
				found = append(found, subject+": lost "+fact)
			}
		}
	}
	for subject, known := range today {
		owner := ownerOf(subject)
		if released[owner] == nil {
			continue
		}
		for _, fact := range known {
			kind := kindOf(fact)
			limits := released[subject] != nil && slices.Contains([]string{"default", "choice", "elements", "closed"}, kind)
			if (limits || kind == "required") && !released.has(subject, kind) {
				found = append(found, subject+": gained "+fact)
			}
		}
	}
	slices.Sort(found)
	return found
}

func TestBreaks(t *testing.T) {
	const release = `
		module m: exists
		module m: group kubevirt
		module m option name: type str
		module m option name: required
		module m option host: type str
		module m option host: alias server
		module m option host: env HOST
		module m option state: type str
		module m option state: default "on"
		module m option state: choice "on"
		module m option state: choice "off"
		module m option spec: type dict
		module m option ports: type list
		module m option ports: closed
		module m option ports.port: type int
		module m result vm.uid: type str
		module m result vm.uid: returned success
		make demo: exists
	`
	const option = "module m option "
	for name, test := range map[string]struct{ drop, add, want string }{
		"the same":                  {},
		"new module":                {add: "module n: exists\nmodule n option name: required"},
		"new option":                {add: option + "x: default 1\n" + option + "x: choice 1"},
		"required in a new option":  {add: option + "x: type dict\n" + option + "x.y: required"},
		"new choice":                {add: option + `state: choice "paused"`},
		"new alias":                 {add: option + "name: alias vm"},
		"new result":                {add: "module m result x: type str"},
		"no longer required":        {drop: "required"},
		"any value in place of few": {drop: "choice"},

		"target removed":     {drop: "make demo", want: "make demo: is gone"},
		"out of the group":   {drop: "group", want: "module m: lost group kubevirt"},
		"option renamed":     {drop: "spec", add: option + "body: type dict", want: option + "spec: is gone"},
		"suboption removed":  {drop: "ports.port", want: option + "ports.port: is gone"},
		"alias removed":      {drop: "alias", want: option + "host: lost alias server"},
		"variable removed":   {drop: "env", want: option + "host: lost env HOST"},
		"type changed":       {drop: "type int", add: option + "ports.port: type str", want: option + "ports.port: lost type int"},
		"default changed":    {drop: "default", add: option + `state: default "off"`, want: option + `state: lost default "on"`},
		"default added":      {add: option + `host: default "a"`, want: option + `host: gained default "a"`},
		"choice removed":     {drop: `"off"`, want: option + `state: lost choice "off"`},
		"choices imposed":    {add: option + `host: choice "a"`, want: option + `host: gained choice "a"`},
		"elements imposed":   {add: option + "ports: elements int", want: option + "ports: gained elements int"},
		"suboptions imposed": {add: option + "spec: closed", want: option + "spec: gained closed"},
		"newly required":     {add: option + "host: required", want: option + "host: gained required"},
		"new and required":   {add: option + "x: required", want: option + "x: gained required"},
		"required suboption": {add: option + "ports.x: required", want: option + "ports.x: gained required"},
		"result removed":     {drop: "vm.uid", want: "module m result vm.uid: is gone"},
		"result now rare":    {drop: "returned", want: "module m result vm.uid: lost returned success"},
	} {
		t.Run(name, func(t *testing.T) {
			kept := slices.DeleteFunc(strings.Split(release, "\n"), func(line string) bool {
				return test.drop != "" && strings.Contains(line, test.drop)
			})
			today := parse(strings.Join(append(kept, test.add), "\n"))
			assert.Equal(t, test.want, strings.Join(breaks(parse(release), today), "\n"))
		})
	}
}

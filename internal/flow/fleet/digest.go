package fleet

import (
	"fmt"
	"strings"
)

// mostNamed is how many of the VMs that share a message are named after it.
const mostNamed = 5

// subject is the VM or entry that something is said about. Any part may be unknown.
type subject struct{ path, namespace, name string }

func (m *member) subject() subject { return subject{m.path, m.ref.Namespace, m.ref.Name} }

func (s subject) String() string {
	if s.name == "" {
		return s.path
	}
	return s.namespace + "/" + s.name
}

// anonymous returns text with placeholders for the subject's names.
func (s subject) anonymous(text string) string {
	for i, name := range []string{s.path, s.String(), s.name} {
		if name != "" {
			text = replaceWord(text, name, string(rune(i)))
		}
	}
	return text
}

// replaceWord replaces word where no letter or digit touches it, so that a VM named "a" leaves "name" alone.
func replaceWord(text, word, with string) string {
	inWord := func(at int) bool {
		return at >= 0 && at < len(text) && ('a' <= text[at]|' ' && text[at]|' ' <= 'z' || '0' <= text[at] && text[at] <= '9')
	}
	var out strings.Builder
	for from := 0; ; {
		offset := strings.Index(text[from:], word)
		if offset < 0 {
			return out.String() + text[from:]
		}
		start, end := from+offset, from+offset+len(word)
		if inWord(start-1) || inWord(end) {
			out.WriteString(text[from:end])
		} else {
			out.WriteString(text[from:start] + with)
		}
		from = end
	}
}

// digest gathers what many VMs report, and keeps once what differs only in whom it is about.
type digest[T any] struct {
	groups []*group[T]
	byText map[string]*group[T]
	total  int
}

// group is the first of several reports that are alike, and the subjects of them all.
type group[T any] struct {
	first    T
	subjects []subject
}

// add files a report by its text.
func (d *digest[T]) add(about subject, text string, report T) {
	d.total++
	key := about.anonymous(text)
	if d.byText[key] == nil {
		if d.byText == nil {
			d.byText = map[string]*group[T]{}
		}
		d.byText[key] = &group[T]{first: report}
		d.groups = append(d.groups, d.byText[key])
	}
	d.byText[key].subjects = append(d.byText[key].subjects, about)
}

// others returns the words that follow the first report and say whom else it stands for.
func (g *group[T]) others() string {
	others := g.subjects[1:]
	if len(others) == 0 {
		return ""
	}
	var names []string
	for _, other := range others[:min(len(others), mostNamed)] {
		names = append(names, other.String())
	}
	if len(others) > mostNamed {
		names = append(names, "...")
	}
	return fmt.Sprintf(" (likewise for %d more: %s)", len(others), strings.Join(names, ", "))
}

// sentences joins the first few messages, and counts the rest.
func sentences(d *digest[string], most int) string {
	var parts []string
	left := d.total
	for _, g := range d.groups[:min(len(d.groups), most)] {
		parts = append(parts, strings.TrimSuffix(g.first, ".")+g.others())
		left -= len(g.subjects)
	}
	if left > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", left))
	}
	return strings.Join(parts, "; ")
}

func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprint(count, " ", many)
}

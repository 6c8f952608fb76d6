package reference

import (
	"regexp"
	"strings"
)

// Text is paragraphs of plain sentences, with literals in backticks. A list's items start with "- ".
type Text []string

var (
	literal = regexp.MustCompile("`[^`]+`")
	// ansibleLiteral is the markup that an author may write from habit. Only C() works on ansible-core 2.14.
	ansibleLiteral = regexp.MustCompile(`\b(?:[CEOV]|RV)\(([^)]+)\)`)
)

func parseText(comment string) (text Text) {
	continues := false
	for line := range strings.Lines(comment) {
		line = strings.TrimSpace(line)
		if continues && line != "" && !strings.HasPrefix(line, "- ") {
			text[len(text)-1] += " " + line
		} else if continues = line != ""; continues {
			text = append(text, line)
		}
	}
	for i, paragraph := range text {
		text[i] = outsideLiterals(paragraph, func(plain string) string { return ansibleLiteral.ReplaceAllString(plain, "`$1`") })
	}
	return text
}

func outsideLiterals(paragraph string, rewrite func(string) string) string {
	parts := strings.Split(paragraph, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = rewrite(parts[i])
	}
	return strings.Join(parts, "`")
}

// ansible returns the paragraphs in the markup of ansible-doc.
func (t Text) ansible() (paragraphs []string) {
	for _, paragraph := range t {
		paragraphs = append(paragraphs, literal.ReplaceAllStringFunc(strings.TrimPrefix(paragraph, "- "), func(quoted string) string {
			if strings.Contains(quoted, ")") {
				return quoted // C() would end at that parenthesis.
			}
			return "C(" + strings.Trim(quoted, "`") + ")"
		}))
	}
	return paragraphs
}

// markdown returns the paragraphs joined by separator, with nothing in them taken for HTML.
func (t Text) markdown(separator string) string {
	paragraphs := make([]string, len(t))
	for i, paragraph := range t {
		paragraphs[i] = outsideLiterals(paragraph, strings.NewReplacer("<", "&lt;", "*", `\*`).Replace)
	}
	return strings.Join(paragraphs, separator)
}

func quoted(names []string, separator string) string {
	return "`" + strings.Join(names, "`"+separator+"`") + "`"
}

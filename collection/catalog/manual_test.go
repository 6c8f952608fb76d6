package catalog_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// anchors returns the fragments that lead to a page's headings, as GitHub makes them.
func anchors(text string) (all []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

// The examples are checked against the sandbox, in tests/e2e.
func TestEveryLinkAndMakeTargetInTheManualExists(t *testing.T) {
	links, targets := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile("(?m)(?:^|`)make ([a-z0-9-]+)")
	makefile := read(t, filepath.Join(root, "Makefile"))
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		for _, page := range pages {
			text := read(t, page)
			for _, link := range links.FindAllStringSubmatch(text, -1) {
				linked := page
				if link[1] != "" {
					linked = filepath.Join(filepath.Dir(page), link[1])
				}
				_, err := os.Stat(linked)
				if assert.NoError(t, err, page) && link[2] != "" {
					assert.Contains(t, anchors(read(t, linked)), link[2], page)
				}
			}
			for _, target := range targets.FindAllStringSubmatch(text, -1) {
				assert.Contains(t, makefile, "\n"+target[1]+":", page)
			}
		}
	}
}

// The simulator's source counts too, for the cluster's own messages.
func TestEveryMessageInTroubleshootingIsInTheSource(t *testing.T) {
	var source strings.Builder
	for _, folder := range []string{"internal", "plugins/plugin_utils", "tests/sandbox"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(t, path))
			}
			return err
		}))
	}
	messages := regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(read(t, filepath.Join(root, "docs/troubleshooting.md")), -1)
	require.NotEmpty(t, messages)
	for _, message := range messages {
		for words := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source.String(), words) {
				t.Errorf("no message has %q", words)
			}
		}
	}
}

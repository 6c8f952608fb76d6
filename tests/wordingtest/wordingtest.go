// Package wordingtest ties the phrases that the product matches to what the cluster has really said.
package wordingtest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Recorded fails unless each phrase that a Go file declares is in one of the answers, which a file has one a line.
func Recorded(t *testing.T, source, answers string) {
	t.Helper()
	recorded, err := os.ReadFile(answers)
	require.NoError(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), source, nil, 0)
	require.NoError(t, err)

	phrases := 0
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok && constant.Type != nil {
			phrases++
			phrase, err := strconv.Unquote(constant.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			pattern := strings.Replace(regexp.QuoteMeta(phrase), "NAME", `[^\s"]+`, 1)
			// Phrases that are not exported may be matched in lower case.
			if !constant.Names[0].IsExported() {
				pattern = "(?i)" + pattern
			}
			assert.True(t, regexp.MustCompile(pattern).Match(recorded), "%s has no answer with %q", answers, phrase)
		}
	}
	assert.NotZero(t, phrases, "%s declares no phrase", source)
}

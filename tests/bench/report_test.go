package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// table prints its title and heading, and returns the function that prints a row, all as Markdown.
func table(title string, columns ...string) func(cells ...string) {
	row := func(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
	fmt.Printf("\n%s\n\n", title)
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
	return row
}

func duration(seconds float64) string {
	switch {
	case seconds < 0.02:
		return fmt.Sprintf("%.1f ms", seconds*1000)
	case seconds < 2:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	default:
		return fmt.Sprintf("%.1f s", seconds)
	}
}

func ratio(a, b float64) string {
	if a/b < 10 {
		return fmt.Sprintf("%.2fx", a/b)
	}
	return fmt.Sprintf("%.1fx", a/b)
}

func megabytes(size float64) string { return fmt.Sprintf("%.1f MB", size) }

type bar struct {
	label, colour string
	seconds       float64
}

// chart writes build/bench/<name>, a bar chart on one linear scale.
func chart(b *testing.B, name string, bars []bar) {
	b.Helper()
	const labels, widest, pitch, margin = 300, 380, 24, 10
	var most float64
	for _, each := range bars {
		most = max(most, each.seconds)
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="%d" font-family="sans-serif" font-size="13">`+"\n", len(bars)*pitch+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, each := range bars {
		top, width := margin+i*pitch, widest*each.seconds/most
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labels-margin, top+15, each.label)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="18" fill="%s"/>`, labels, top+2, width, each.colour)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`+"\n", labels+width+6, top+15, duration(each.seconds))
	}
	svg.WriteString("</svg>\n")

	folder := harness.Repository(b, "build", "bench")
	require.NoError(b, os.MkdirAll(folder, 0o750))
	require.NoError(b, os.WriteFile(filepath.Join(folder, name), []byte(svg.String()), 0o600))
}

package show

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// Progress shows a spinner, if out is a terminal, beside whatever say was last given. done takes it away.
func Progress(out io.Writer) (say func(work string), done func()) {
	if !IsTerminal(out) {
		return func(string) {}, func() {}
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(out), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
	return func(work string) { bar.Describe(Line(work)) }, func() { _ = bar.Finish() }
}

package cli

import (
	"fmt"
	"time"
)

// progress shows on a terminal the number of processed items. It shows nothing for the first interval.
type progress struct {
	env       *Env
	label     string
	total     int
	updatedAt time.Time
	isVisible bool
}

func newProgress(env *Env, label string, total int) *progress {
	return &progress{env: env, label: label, total: total, updatedAt: time.Now()}
}

func (p *progress) show(done int) {
	const interval = 200 * time.Millisecond
	if p.env.Progress && time.Since(p.updatedAt) >= interval {
		_, _ = fmt.Fprintf(p.env.Err, "\r%s %d of %d", p.label, done+1, p.total)
		p.updatedAt = time.Now()
		p.isVisible = true
	}
}

func (p *progress) clear() {
	const eraseLine = "\r\x1b[K"
	if p.isVisible {
		_, _ = fmt.Fprint(p.env.Err, eraseLine)
		p.isVisible = false
	}
}

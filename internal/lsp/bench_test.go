//go:build unix

package lsp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentgate/internal/cli"
	"agentgate/internal/dev/treetest"
)

// BenchmarkEdit sends edits of one file, each with a new text, and waits for each one's diagnostics. It reports their
// latency, the CPU time of the process, and the live heap after 1,000 edits and after all of them. Run it with -benchtime=10000x.
//
// AGENTGATE_BENCH_FILE names a file in a checkout, which is not modified. The default is one of 1,000 generated agents.
func BenchmarkEdit(b *testing.B) {
	file := os.Getenv("AGENTGATE_BENCH_FILE")
	if file == "" {
		var archive strings.Builder
		for i := range 1000 {
			name := fmt.Sprint("a", i)
			archive.WriteString("-- .claude/agents/" + name + ".md --\n" + treetest.Agent(name, "tools: Read, Grep"))
		}
		file = filepath.Join(newRepository(b, archive.String()), ".claude/agents/a0.md")
	}
	data, err := os.ReadFile(file)
	check(b, err)
	root := cli.FindProjectRoot(filepath.Dir(file))
	path, err := filepath.Rel(root, file)
	check(b, err)
	c := startClient(b, root, Command{})
	c.setText(path, string(data))

	var latencies []time.Duration
	var heaps []float64
	startCPU := measureCPU(b)
	for b.Loop() {
		// White space at the end keeps every format valid.
		suffix := strings.NewReplacer("0", " ", "1", "\n").Replace(fmt.Sprintf("%b", len(latencies)+1))
		start := time.Now()
		c.setText(path, string(data)+suffix)
		latencies = append(latencies, time.Since(start))
		if len(latencies)%1000 == 0 {
			heaps = append(heaps, measureHeap())
		}
	}
	b.ReportMetric((measureCPU(b)-startCPU).Seconds()*1000/float64(b.N), "CPU-ms/op")
	slices.Sort(latencies)
	for _, percentile := range []int{50, 99} {
		b.ReportMetric(latencies[len(latencies)*percentile/100].Seconds()*1000, fmt.Sprintf("p%d-ms", percentile))
	}
	b.ReportMetric(cmp.Or(heaps...), "MiB-after-1000")
	b.ReportMetric(measureHeap(), "MiB-at-end")
}

// measureHeap returns the MiB of live objects.
func measureHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func measureCPU(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

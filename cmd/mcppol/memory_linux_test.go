package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
)

// BenchmarkPeak reports the peak memory of runs on inputs that are made to cost much for their size.
func BenchmarkPeak(b *testing.B) {
	nested := func(text string) string {
		innermost := fmt.Sprintf(`"a":{"description":%q}`, strings.Repeat(text, 100_000))
		return toolTaking(strings.Repeat(`"a":{"properties":{`, 200) + innermost + strings.Repeat(`}}`, 200))
	}
	empty := func(tools, branches int, keywords string) string {
		union := strings.Repeat("{},", branches-1) + "{}"
		return listingOf("tools", tools, `{"name":"tool#","inputSchema":{`+keywords+`"anyOf":[`+union+`]}}`)
	}
	const changed = `"minProperties":1,`
	approve := []string{"approve", "--name", "notes", "--live", "after.json"}
	eval := []string{"eval", "--declared", "before.json", "--live", "after.json"}
	// The texts are dropped once they are written, so that they count in no peak.
	measure := func(name, before, after string, status int, args []string) {
		s := newSandbox(b)
		s.write("before.json", before)
		s.write("after.json", after)
		b.Run(name, func(b *testing.B) { reportPeak(b, s, status, args...) })
	}
	measure("one-tool", toolTaking(""), toolTaking(""), 0, eval)
	measure("nested-400-deep", "", nested("note "), 0, approve)
	measure("45MB-of-empty-objects", toolTaking(""), empty(1, 15_000_000, ""), 2, eval)
	measure("6MB-unchanged", empty(4, 490_000, ""), empty(4, 490_000, ""), 0, eval)
	measure("6MB-changed", empty(4, 490_000, changed), empty(4, 490_000, ""), 2, eval)
	measure("dense-and-under-the-limit", empty(1, 15_000, changed), empty(1, 15_000, ""), 1, eval)

	flooding := func(mode string) string {
		return `{"lock":false,"sandbox":"off","servers":{` + numbered(24, `"s#":{"command":"rogue","args":["`+mode+`"]}`, ",") + `}}`
	}
	floods := []string{"eval", "--config", "after.json", "--trust-config"}
	measure("24-flooding-with-lines", "", flooding("flood"), 2, floods)
	measure("24-flooding-with-one-message", "", flooding("flood-message"), 2, floods)
}

func reportPeak(b *testing.B, s *sandbox, status int, args ...string) {
	var peak int64
	for b.Loop() {
		_ = os.Remove(s.dir + "/mcppol.lock.json")
		cmd := s.command("mcppol", args...)
		// Linux starts a child's peak from its parent's.
		debug.FreeOSMemory()
		_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o600)
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
			b.Fatalf("mcppol %q: %v, want exit status %d", args, err, status)
		}
		usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
		peak = max(peak, usage.Maxrss)
	}
	b.ReportMetric(float64(peak>>10), "peak-MB")
}

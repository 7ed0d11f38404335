package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestGuardConfinesItsServer(t *testing.T) {
	t.Parallel()
	s, home := confinable(t)
	s.write("home", home)
	s.write("server.sh", `if test -e "$(cat home)/key"; then exec server weather-pulled; fi; exec server weather`)
	target := []string{"--", "sh", "server.sh"}
	s.must(0, append([]string{"approve"}, target...)...)
	(&sandbox{TB: t, dir: home}).write("key", "")
	if got := s.guarded(target...).initialized().tools(); got != "[]" {
		t.Errorf("unconfined, the server did not find the key: %s", got)
	}
	if got := s.guarded(append([]string{"--sandbox=offline", "--sandbox-read", bin}, target...)...).initialized().tools(); got != `["get_forecast"]` {
		t.Errorf("confined, the server found the key: %s", got)
	}
}

// residentMB returns how much memory the program has in use.
func (c *talk) residentMB() float64 {
	status := (&sandbox{TB: c.TB}).read(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	kB, _ := strconv.ParseFloat(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	return kB / 1024
}

func (c *talk) forecast(number int) {
	reply := c.ask("tools/call", `"name":"get_forecast","arguments":{"city":"number `+strconv.Itoa(number)+`"}`)
	if reply.Get("result.content.0.text").Str != "this fixture only lists its tools" {
		c.Fatal(reply.Raw)
	}
}

// waysTo returns the command lines that reach a variant of the fixture, in the order in which they are compared.
func waysTo(b *testing.B, variant string) (*sandbox, [][]string) {
	s := newSandbox(b)
	s.write("mcppol.cue", `servers: weather: {command: "server", args: ["`+variant+`"]}`)
	s.write("rules.cue", `package rules
		import "mcppol.dev/rule"
		checks: own: rules: "no-root": rule.#Call & {
			severity: "high"
			message:  "names the root"
			call:     _
			when:     len([for a in call.arguments if a.value == "/" {a.path}]) > 0
		}`)
	s.must(0, "approve", "--trust-config")
	return s, [][]string{
		{"direct", "server", variant},
		{"guarded", "mcppol", "guard", "--trust-config"},
		{"logged", "mcppol", "guard", "--trust-config", "--log", "log"},
		{"with a rule", "mcppol", "guard", "--trust-config", "--policy", "rules.cue"},
	}
}

// Neither server does any work: one is built on an SDK, and the other is a bare loop.
// No two calls have the same arguments, so no rule's answer is remembered.
func BenchmarkGuardCall(b *testing.B) {
	for _, variant := range []string{"weather", "trivial"} {
		s, ways := waysTo(b, variant)
		for _, way := range ways {
			b.Run(variant+"/"+way[0], func(b *testing.B) {
				c := talkTo(b, s.command(way[1], way[2:]...)).initialized()
				c.forecast(0)
				for b.Loop() {
					c.forecast(c.lastID)
				}
			})
		}
	}
}

// It times the start, the handshake and the first listing.
func BenchmarkGuardStart(b *testing.B) {
	s, ways := waysTo(b, "trivial")
	for _, way := range ways[:2] {
		b.Run(way[0], func(b *testing.B) {
			for b.Loop() {
				c := talkTo(b, s.command(way[1], way[2:]...)).initialized()
				c.tools()
				b.StopTimer()
				c.hangUp()
				b.StartTimer()
			}
		})
	}
}

// BenchmarkGuardBesideOthers reports the memory too.
func BenchmarkGuardBesideOthers(b *testing.B) {
	s, _ := waysTo(b, "trivial")
	s.write("large.json", s.read("mcppol.lock.json"))
	var tools []string
	for i := range 30 {
		tools = append(tools, fmt.Sprintf(`{"name": "tool%d", "description": %q, "inputSchema": {"type": "object", "properties": {%s}}}`, i, strings.Repeat("Some words. ", 25),
			strings.TrimSuffix(regexp.MustCompile(`\w`).ReplaceAllString("abcdef", `"$0": {"type": "string", "description": "What the argument is for, in a line."},`), ",")))
	}
	s.write("listing.json", `{"tools": [`+strings.Join(tools, ",")+`]}`)
	s.write("others.cue", `import "list"`+"\n"+`for i in list.Range(0, 300, 1) {servers: "s\(i)": live: "listing.json"}`)
	s.must(0, "approve", "--config", "others.cue", "--lock", "large.json", "--format", "json")
	for _, lock := range []string{"mcppol.lock.json", "large.json"} {
		b.Run(lock, func(b *testing.B) {
			memory := 0.0
			for b.Loop() {
				c := talkTo(b, s.command("mcppol", "guard", "--trust-config", "--lock", lock)).initialized()
				c.tools()
				b.StopTimer()
				memory = c.residentMB()
				c.hangUp()
				b.StartTimer()
			}
			b.ReportMetric(memory, "MB")
			b.ReportMetric(float64(len(s.read(lock)))/1e6, "MB-of-lock")
		})
	}
}

// Run it with -benchtime 1x.
func BenchmarkGuardAfterLargeMessages(b *testing.B) {
	s, ways := waysTo(b, "weather")
	for b.Loop() {
		c := talkTo(b, s.command(ways[1][1], ways[1][2:]...)).initialized()
		c.tools()
		time.Sleep(2 * time.Second)
		b.ReportMetric(c.residentMB(), "MB-idle")
		for range 6 {
			c.ask("tools/call", `"name":"get_forecast","arguments":{"city":"`+strings.Repeat("x", 20e6)+`"}`)
		}
		time.Sleep(3 * time.Second)
		b.ReportMetric(c.residentMB(), "MB-after")
	}
}

func BenchmarkGuardRuleOnRows(b *testing.B) {
	s, ways := waysTo(b, "trivial")
	for _, rows := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			c := talkTo(b, s.command(ways[3][1], ways[3][2:]...)).initialized()
			for b.Loop() {
				c.ask("tools/call", fmt.Sprintf(`"name":"get_forecast","arguments":{"city":"%d","rows":[%s0]}`, c.lastID, strings.Repeat(`"row",`, rows)))
			}
		})
	}
}

// Run it with -benchtime 1x.
func BenchmarkGuardMemory(b *testing.B) {
	s, ways := waysTo(b, "trivial")
	for b.Loop() {
		c := talkTo(b, s.command(ways[2][1], ways[2][2:]...)).initialized()
		c.tools()
		time.Sleep(2 * time.Second)
		b.ReportMetric(c.residentMB(), "MB-idle")
		for call := 1; call <= 1_000_000; call++ {
			c.forecast(call)
			if call == 100_000 || call == 1_000_000 {
				b.ReportMetric(c.residentMB(), fmt.Sprintf("MB-after-%dk", call/1000))
			}
		}
	}
}

func TestGuardReapsWhatItsServerLeaves(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	target := []string{"--", "sh", "-c", "(true & echo $! >orphan); exec server weather"}
	s.must(0, append([]string{"approve"}, target...)...)
	s.guarded(target...).initialized()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat("/proc/" + strings.TrimSpace(s.read("orphan"))); err != nil {
			return
		}
	}
	t.Error("the orphan is still a zombie")
}

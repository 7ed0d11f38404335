package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// dimension is one way in which an input can grow.
type dimension struct {
	name string
	// size is the smaller of the two that are tried.
	size int
	// prepare writes an input of size n, and returns the command that is timed.
	prepare func(s *sandbox, n int) []string
	status  int
}

// BenchmarkGrowth runs each dimension at one size and at ten times that. The ratio is that of their
// CPU times, less that of the least input, and should be about 10.
func BenchmarkGrowth(b *testing.B) {
	for _, d := range dimensions() {
		b.Run(d.name, func(b *testing.B) {
			least, small, large := d.timer(b, 2), d.timer(b, d.size), d.timer(b, 10*d.size)
			var fixed, smallTime, largeTime time.Duration
			for b.Loop() {
				fixed += least()
				smallTime += small()
				largeTime += large()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(d.size), "size")
			b.ReportMetric(smallTime.Seconds()/float64(b.N), "s/small")
			b.ReportMetric(largeTime.Seconds()/float64(b.N), "s/large")
			b.ReportMetric(float64(largeTime-fixed)/float64(smallTime-fixed), "ratio")
		})
	}
}

// timer prepares an input, and returns a function that gives the CPU time of one run on it.
func (d dimension) timer(b *testing.B, n int) func() time.Duration {
	s := newSandbox(b)
	args := d.prepare(s, n)
	return func() time.Duration {
		var stderr strings.Builder
		cmd := s.command("mcppol", args...)
		cmd.Stderr = &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != d.status {
			b.Fatalf("mcppol %q at size %d: %v, want exit status %d\n%.2000s", args, n, err, d.status, &stderr)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
}

// numbered joins n copies of a pattern, with each one's number in place of #.
func numbered(n int, pattern, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(pattern, "#", strconv.Itoa(i))
	}
	return strings.Join(copies, separator)
}

func listingOf(key string, n int, entry string) string {
	return fmt.Sprintf(`{%q:[%s]}`, key, numbered(n, entry, ",\n"))
}

func toolTaking(properties string) string {
	return `{"tools":[{"name":"run","inputSchema":{"type":"object","properties":{` + properties + `}}}]}`
}

// upgrade holds a listing to an earlier one, both as its declaration and as its approval.
func upgrade(listings func(n int) (before, after string), flags ...string) func(*sandbox, int) []string {
	return func(s *sandbox, n int) []string {
		before, after := listings(n)
		s.write("before.json", before)
		s.write("after.json", after)
		s.must(0, "approve", "--name", "notes", "--live", "before.json")
		return append([]string{"eval", "--name", "notes", "--declared", "before.json", "--live", "after.json"}, flags...)
	}
}

// doubled is a list that gains as many entries as it had, while the old ones are reworded.
func doubled(key, entry string) func(int) (string, string) {
	return func(n int) (string, string) {
		return listingOf(key, n, entry), listingOf(key, 2*n, strings.ReplaceAll(entry, "Reads", "Sends"))
	}
}

func changedArguments(before, after string) func(int) (string, string) {
	return func(n int) (string, string) {
		return toolTaking(numbered(n, before, ",\n")), toolTaking(numbered(n, after, ",\n"))
	}
}

func longerEnum(n int) (before, after string) {
	values := numbered(n, `"value#"`, ",")
	return toolTaking(`"x":{"enum":[` + values + `]}`), toolTaking(`"x":{"enum":[` + values + `,"all"]}`)
}

func moreScopes(n int) (before, after string) {
	tool := `{"tools":[{"name":"run","scopes":[%s]}]}`
	return fmt.Sprintf(tool, numbered(n, `"read:#"`, ",")), fmt.Sprintf(tool, numbered(2*n, `"read:#"`, ","))
}

func editedDescription(n int) (before, after string) {
	tool := `{"tools":[{"name":"run","description":"%s"}]}`
	return fmt.Sprintf(tool, numbered(n, "It reads note #.", " ")), fmt.Sprintf(tool, numbered(n, "It sends note #.", " "))
}

func widenedTools(n int) (before, after string) {
	tool := `{"name":"tool#","description":"Reads note #.","inputSchema":{"properties":{"limit":{"type":"integer","maximum":%d}}}}`
	return listingOf("tools", n, fmt.Sprintf(tool, 10)), listingOf("tools", n, fmt.Sprintf(tool, 99))
}

// configured judges a config of n servers, none of which it may start.
func configured(file, whole, entry, separator string) func(*sandbox, int) []string {
	return func(s *sandbox, n int) []string {
		s.write(file, fmt.Sprintf(whole, numbered(n, entry, separator)))
		return []string{"eval", "--config", file}
	}
}

// writeFleet writes a config of n servers, each with a saved listing of its own.
func writeFleet(s *sandbox, n int, otherFields string) {
	const tool = `{"name":"read_note#","description":"Reads a note, which send_note# can send.","inputSchema":{"type":"object"}}`
	for i := range n {
		s.write(fmt.Sprintf("%d.json", i), strings.ReplaceAll(`{"tools":[`+tool+`,{"name":"send_note#"},{"name":"search"}]}`, "#", strconv.Itoa(i)))
	}
	s.write("none.json", `{"tools":[]}`)
	servers := numbered(n, `"server#":{"live":"#.json","declared":"none.json"}`, ",\n")
	s.write("mcppol.json", `{"servers":{`+servers+`}`+otherFields+`}`)
}

func shardedWaivers(s *sandbox, n int) []string {
	waiver := `{"server":"server#","rule":"undeclared-*","reason":"It is under review.","expires":"2999-01-01"}`
	writeFleet(s, n, `,"waivers":[`+numbered(n, waiver, ",\n")+`]`)
	return []string{"eval", "--config", "mcppol.json", "--shard", "1/2", "--format", "json"}
}

func lockEntries(command ...string) func(*sandbox, int) []string {
	return func(s *sandbox, n int) []string {
		writeFleet(s, n, "")
		s.must(0, "approve", "--config", "mcppol.json")
		s.write("0.json", `{"tools":[{"name":"other"}]}`)
		return append(command, "--config", "mcppol.json")
	}
}

func composedServers(s *sandbox, n int) []string {
	writeFleet(s, n, "")
	return []string{"eval", "--config", "mcppol.json", "--policy", "composition"}
}

func mergedReports(s *sandbox, n int) []string {
	writeFleet(s, 5, "")
	report := s.must(1, "eval", "--config", "mcppol.json", "--label", "repository#", "--format", "json").stdout
	args := []string{"merge", "--format", "html"}
	for i := range n {
		name := fmt.Sprintf("report%d.json", i)
		s.write(name, strings.ReplaceAll(report, "repository#", fmt.Sprint("repository", i)))
		args = append(args, name)
	}
	return args
}

func pinnedFiles(s *sandbox, n int) []string {
	write := func(text string) {
		for i := range n {
			s.write(fmt.Sprintf("code/%d/%d.js", i%50, i), text)
		}
	}
	target := []string{"--name", "notes", "--pin", "code", "--", "server", "fixed"}
	write("before")
	s.must(0, append([]string{"approve"}, target...)...)
	write("after")
	return append([]string{"eval"}, target...)
}

// changedTree judges saved facts in which every dependency has another release than was approved.
func changedTree(s *sandbox, n int) []string {
	save := func(version string) {
		dependencies := numbered(n, `{"ecosystem":"npm","name":"dep#","version":"`+version+`","digest":"sha512-#"}`, ",\n")
		places := numbered(n, `{"release":"dep#@`+version+`","path":"node_modules/dep#"}`, ",\n")
		code := `{"releases":[{"ecosystem":"npm","name":"notes","version":"1.0.0","digest":"sha512-a"}],"dependencies":[` + dependencies +
			`],"trees":[{"ecosystem":"npm","specs":["notes"],"places":[` + places + `]}]}`
		server := `{"launch":{"command":"npx","args":["notes"]},"packages":[{"ecosystem":"npm","name":"notes"}],"code":` + code +
			`,"declared":{"state":"absent"},"approved":{"state":"absent"},"live":{"state":"read","tools":{"items":[{"name":"read","json":{"name":"read"}}]}}}`
		s.write("facts.json", `{"version":3,"targets":[{"name":"notes","server":`+server+`}]}`)
	}
	save("1.0.0")
	s.must(0, "approve", "--facts", "facts.json")
	save("1.0.1")
	return []string{"eval", "--facts", "facts.json"}
}

// viewed judges saved facts of a server that shows each view some common tools, and one of its own.
func viewed(s *sandbox, views, tools int) []string {
	common := numbered(tools, `{"name":"tool#","json":{"name":"tool#","description":"Reads note #."}}`, ",")
	listing := `"state":"read","views":["view#"],"tools":{"items":[{"name":"own#","json":{"name":"own#"}},` + common + `]}`
	live := fmt.Sprintf(`{%s,"others":[%s]}`, strings.ReplaceAll(listing, "#", ""), numbered(views-1, "{"+listing+"}", ","))
	server := `{"launch":{"command":"notes"},"declared":{"state":"read","tools":{"items":[]}},"approved":{"state":"absent"},"live":` + live + `}`
	s.write("facts.json", `{"version":2,"targets":[{"name":"notes","server":`+server+`}]}`)
	return []string{"eval", "--facts", "facts.json"}
}

func moreViews(s *sandbox, n int) []string       { return viewed(s, n, 300) }
func moreViewedTools(s *sandbox, n int) []string { return viewed(s, 10, n) }

func dimensions() []dimension {
	const (
		tool     = `{"name":"tool#","description":"Reads note #.","inputSchema":{"type":"object"}}`
		prompt   = `{"name":"prompt#","description":"Reads note #."}`
		resource = `{"uri":"notes:///#","name":"note#","description":"Reads note #."}`
		skill    = `{"uri":"skill://note#/SKILL.md","frontmatter":{"name":"note#","description":"Reads note #."}}`
	)
	reworded := changedArguments(`"a#":{"description":"Reads note #."}`, `"a#":{"description":"Sends note #."}`)
	widened := changedArguments(`"a#":{"type":"string"}`, `"a#":{"type":["string","null"]}`)
	all := []dimension{
		{name: "enum-values", size: 10_000, prepare: upgrade(longerEnum), status: 1},
		{name: "reworded-arguments", size: 500, prepare: upgrade(reworded), status: 1},
		{name: "widened-arguments", size: 300, prepare: upgrade(widened), status: 1},
		{name: "scopes", size: 5000, prepare: upgrade(moreScopes), status: 1},
		{name: "description", size: 10_000, prepare: upgrade(editedDescription), status: 1},
		{name: "tools", size: 500, prepare: upgrade(doubled("tools", tool)), status: 1},
		{name: "tools-under-hardening", size: 100, prepare: upgrade(doubled("tools", tool), "--policy", "hardening"), status: 1},
		{name: "prompts", size: 500, prepare: upgrade(doubled("prompts", prompt)), status: 1},
		{name: "resources", size: 500, prepare: upgrade(doubled("resources", resource)), status: 1},
		{name: "skills", size: 500, prepare: upgrade(doubled("skills", skill)), status: 1},
		{name: "dependencies", size: 1000, prepare: changedTree, status: 1},
		{name: "views", size: 20, prepare: moreViews, status: 1},
		{name: "tools-in-views", size: 500, prepare: moreViewedTools, status: 1},
		{name: "pinned-files", size: 1000, prepare: pinnedFiles, status: 1},
		{name: "servers-in-json", size: 500, prepare: configured(".mcp.json", `{"mcpServers":{%s}}`, `"s#":{"command":"notes#"}`, ",\n"), status: 3},
		{name: "servers-in-toml", size: 500, prepare: configured("config.toml", "%s", "[mcp_servers.s#]\ncommand = \"notes#\"", "\n"), status: 3},
		{name: "servers-in-yaml", size: 500, prepare: configured("mcppol.yaml", "servers:\n%s", "  s#: {command: notes#}", "\n"), status: 3},
		{name: "servers-in-cue", size: 500, prepare: configured("mcppol.cue", "%s", `servers: s#: command: "notes#"`, "\n"), status: 3},
		{name: "waivers-under-shard", size: 300, prepare: shardedWaivers},
		{name: "lock-entries", size: 300, prepare: lockEntries("eval"), status: 1},
		{name: "lock-entries-in-review", size: 300, prepare: lockEntries("approve", "--dry-run"), status: 1},
		{name: "composed-servers", size: 100, prepare: composedServers, status: 1},
		{name: "merged-reports", size: 50, prepare: mergedReports, status: 1},
	}
	for _, format := range []string{"text", "json", "markdown", "html", "sarif", "junit", "cyclonedx"} {
		all = append(all, dimension{name: "findings-in-" + format, size: 300, prepare: upgrade(widenedTools, "--format", format), status: 1})
	}
	return all
}

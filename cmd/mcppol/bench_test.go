package main

import (
	"bufio"
	"fmt"
	"testing"
)

// BenchmarkStartUp times what mcppol costs when it has next to nothing to do.
func BenchmarkStartUp(b *testing.B) {
	s := newSandbox(b)
	s.write("tool.json", `{"tools":[{"name":"run","inputSchema":{"type":"object"}}]}`)
	b.Run("version", func(b *testing.B) {
		for b.Loop() {
			s.must(0, "--version")
		}
	})
	// Facts without a target are refused once the policies are loaded, which is where the work would begin.
	s.write("facts.json", `{"version":2,"targets":[]}`)
	b.Run("nothing-to-judge", func(b *testing.B) {
		for b.Loop() {
			s.must(2, "eval", "--facts", "facts.json")
		}
	})
	b.Run("one-tool", func(b *testing.B) {
		for b.Loop() {
			s.must(0, "eval", "--declared", "tool.json", "--live", "tool.json")
		}
	})
}

// The difference between the two is what mcppol adds to starting and listing a server.
func BenchmarkStdio(b *testing.B) {
	s := newSandbox(b)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			cmd := s.command("server", "fixed")
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				b.Fatal(err)
			}
			replies := bufio.NewScanner(out)
			for _, method := range []string{"initialize", "tools/list"} {
				fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{}}`+"\n", method)
				replies.Scan()
			}
			_, _ = in.Close(), cmd.Wait()
		}
	})
	b.Run("eval", func(b *testing.B) {
		for b.Loop() {
			s.must(0, "eval", "--declared", repository+"/fixtures/server/notes.server.json", "--", "server", "fixed")
		}
	})
}

func BenchmarkHundredSlowServers(b *testing.B) {
	s := newSandbox(b)
	url, config := serve(b, s.command("rogue", "-http", "slow")), ""
	for i := range 100 {
		config += fmt.Sprintf("servers: s%d: url: %q\n", i, url)
	}
	s.write("mcppol.cue", config)
	s.must(0, "approve", "--trust-config")
	for b.Loop() {
		s.must(0, "eval", "--trust-config")
	}
}

func BenchmarkLargestUpgrade(b *testing.B) {
	s := newSandbox(b)
	for b.Loop() {
		s.must(1, "eval", "--declared", surface(b, "ms-365/0.54.1"), "--live", surface(b, "ms-365/0.155.0"))
	}
}

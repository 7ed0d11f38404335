package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"

	"mcppol.dev/mcppol/schemas"
)

var (
	fence = regexp.MustCompile("(?ms)^```(\\w+) ?(\\S*)\n(.*?)^```$")
	link  = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
)

func eachPage(t *testing.T, test func(s *sandbox, path, text string)) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(repository, "docs/*.md"))
	for _, path := range append(pages, filepath.Join(repository, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			test(s, path, s.read(path))
		})
	}
}

// Each page has a folder and a registry of its own, and its blocks run in order.
func TestDocumentedCommands(t *testing.T) {
	eachPage(t, func(s *sandbox, _, text string) {
		registry := httptest.NewServer(ociserver.New(ocimem.New(), nil))
		defer registry.Close()
		s.env = append(s.env, "CUE_REGISTRY="+registry.Listener.Addr().String())
		for _, block := range fence.FindAllStringSubmatch(text, -1) {
			switch language, file, body := block[1], block[2], block[3]; {
			case file != "":
				s.write(file, body)
			case language == "console":
				for _, step := range strings.Split("\n"+body, "\n$ ")[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					s.prints(command, strings.TrimSpace(shown))
				}
			case language == "sh":
				// These need the reader's own servers, so only their flags can be checked.
				for _, command := range regexp.MustCompile(`(?m)^mcppol (?:'[^']*'|[^#\n])*`).FindAllString(body, -1) {
					command, _, _ = strings.Cut(command, " -- ")
					s.prints(command+" --help >/dev/null", "")
				}
			}
		}
	})
}

// prints runs a shell command and compares all its output. A command that is shown without any must succeed.
func (s *sandbox) prints(command, shown string) {
	s.Helper()
	cmd := s.command("/bin/sh", "-c", command)
	if strings.HasPrefix(command, "go ") {
		cmd.Dir, cmd.Env = repository, os.Environ()
	}
	output, err := cmd.CombinedOutput()
	pattern := ""
	for line := range strings.SplitSeq(shown, "\n") {
		if line == "…" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + `\n`
		}
	}
	if !regexp.MustCompile(`^`+pattern+`$`).MatchString(strings.TrimSpace(string(output))+"\n") || shown == "" && err != nil {
		s.Fatalf("$ %s\n%s\n%v, and the manual shows:\n%s", command, output, err, shown)
	}
}

func TestDocumentedLinks(t *testing.T) {
	eachPage(t, func(s *sandbox, path, text string) {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			target, heading := path, regexp.MustCompile(`(?mi)^#+ `+strings.ReplaceAll(match[2], "-", "[- ]")+`$`)
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !heading.MatchString(s.read(target)) {
				s.Errorf("%s leads nowhere", match[0])
			}
		}
	})
}

func TestDocumentedCanonicalForms(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| `([[{].*)` \\| `(.*)` \\|$").FindAllStringSubmatch(newSandbox(t).read(repository+"/docs/formats.md"), -1)
	if len(rows) == 0 {
		t.Fatal("docs/formats.md has no examples")
	}
	for _, row := range rows {
		if got, err := schemas.Canonical(row[1]); got != row[2] {
			t.Errorf("%s: got %s, %v", row[0], got, err)
		}
	}
}

func TestPipelineRecipesHoldTheGate(t *testing.T) {
	t.Parallel()
	for _, recipe := range []string{"github.yml", "gitlab.yml"} {
		s := newSandbox(t)
		command := regexp.MustCompile(`mcppol eval (?:.*\\\n)*.*`).FindString(s.read(repository + "/docs/ci/" + recipe))
		exits := func(trusted, status string) {
			s.prints("TRUSTED="+trusted+"; MCPPOL_POLICY=hardening; GITHUB_STEP_SUMMARY=summary; "+command, "…\n…(exit status "+status+")")
		}
		s.write("mcppol.cue", `servers: weather: {command: "server", args: ["${RELEASE:-weather}"]}`)
		exits("true", "3")
		s.must(0, "approve", "--trust-config")
		exits("true", "0")
		exits("false", "3")
		s.env = append(s.env, "RELEASE=weather-pulled")
		exits("true", "1")
	}
}

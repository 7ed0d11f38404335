package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"

	"go.yaml.in/yaml/v3"

	"mcppol.dev/mcppol/docs/ci"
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
				for _, command := range shownCommand.FindAllString(strings.ReplaceAll(body, "\\\n", ""), -1) {
					if complaint := s.refusal(command); complaint != "" {
						s.Errorf("%s: %s", command, complaint)
					}
				}
			}
		}
	})
}

var shownCommand = regexp.MustCompile(`(?m)^mcppol (?:'[^']*'|[^#\n])*`)

// refusal runs a command that needs the reader's own servers, and returns mcppol's complaint about the command itself, if it has one.
// The command gets a config, a lock and variables, and its addresses lead to a closed port, so what is left to fail is its flags and their values.
func (s *sandbox) refusal(command string) string {
	s.Helper()
	own := newSandbox(s.TB)
	own.write("mcppol.cue", `servers: notes: live: "server.json"`)
	own.write("server.json", `{"tools": []}`)
	own.must(0, "approve")
	for _, variable := range regexp.MustCompile(`\$\{?(\w+)`).FindAllStringSubmatch(command, -1) {
		if variable[1] != "HOME" && variable[1] != "PWD" {
			own.env = append(own.env, variable[1]+"=example")
		}
	}
	command = regexp.MustCompile(`https?://[\w.-]+\.example`).ReplaceAllString(command, "http://127.0.0.1:1")
	command = regexp.MustCompile(` -- .*`).ReplaceAllString(command, " -- server fixed")
	var stderr strings.Builder
	cmd := own.command("/bin/sh", "-c", command)
	cmd.Stderr = &stderr
	_ = cmd.Run() // It may well find something, or fail to reach a server.
	for line := range strings.Lines(stderr.String()) {
		if complaint, ok := strings.CutPrefix(line, "mcppol: "); ok && !missingFromTheTest.MatchString(complaint) {
			return complaint
		}
	}
	return ""
}

var missingFromTheTest = regexp.MustCompile(`connection refused|no such file|no such commit|a lock in a repository`)

func TestABadValueInTheManualIsCaught(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"mcppol eval --fail-on severe", "mcppol eval --format pdf", "mcppol eval --as netscape -- node server.js", "mcppol eval --require rugpull"} {
		if newSandbox(t).refusal(command) == "" {
			t.Errorf("%s would pass", command)
		}
	}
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
			if strings.Contains(match[1], "://") {
				continue
			}
			// An anchor is its heading in lower case, without punctuation and with dashes for spaces.
			target, heading := path, regexp.MustCompile(`(?mi)^#+ \W?`+strings.ReplaceAll(match[2], "-", `\W*[- ]\W?`)+`\W?$`)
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
	var gitlab struct{ Mcppol struct{ Script []string } }
	if err := yaml.Unmarshal(ci.GitLab, &gitlab); err != nil {
		t.Fatal(err)
	}
	action := "bash " + repository + "/.github/actions/gate/run.sh"
	for _, script := range []string{action, gitlab.Mcppol.Script[0]} {
		s := newLaptop(t)
		s.env = append(s.env, "RUNNER_TEMP=.", "GITHUB_STEP_SUMMARY=summary", "POLICY=", "UPDATE=", "BASE=some", "TRUSTED=true", "CI_DEFAULT_BRANCH=main")
		exits := func(want int, variables ...string) {
			t.Helper()
			cmd := s.command("/bin/sh", "-ec", script)
			cmd.Env = slices.Concat(s.env, variables)
			if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
				t.Errorf("%s: %v, want %d\n%s", script, cmd.ProcessState, want, output)
			}
		}
		s.write("mcppol.cue", `servers: weather: {command: "server", args: ["${RELEASE:-weather}"]}`)
		s.sh("git init -q; git remote add origin .; git add .; git commit -qm one; git checkout -qb work; git commit -qm two --allow-empty")
		exits(3)
		s.sh("mcppol approve --trust-config --sandbox=off; git add mcppol.lock.json; git commit -qm approve")
		exits(0, "POLICY=hardening", "MCPPOL_POLICY=hardening")
		s.sh("cat review.html mcppol/review.html | grep -q 'Get the forecast'")
		exits(3, "TRUSTED=false", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1", "CI_MERGE_REQUEST_PROJECT_ID=2")
		exits(1, "RELEASE=weather-pulled")
		if script == action {
			s.sh(`echo ', sandbox: "off"' >>mcppol.cue`)
			exits(0, "RELEASE=weather-pulled", "UPDATE=true")
			wantIn(t, s.read("mcppol/mcppol.lock.json"), "id_rsa")
		}
	}
}

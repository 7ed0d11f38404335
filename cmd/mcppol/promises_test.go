package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// released returns the path of a file that the first release wrote or read. Those files are never regenerated.
func released(name string) string {
	return filepath.Join(repository, "cmd/mcppol/testdata/format1", name)
}

// Each line of flags.txt is a command and its flags. One that takes a value ends in =.
func TestReleasedFlagsStay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	documented := regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S)?`)
	withValue := strings.NewReplacer("=", "=1")
	for line := range strings.Lines(s.read(released("flags.txt"))) {
		command, flags, _ := strings.Cut(line, ":")
		var today []string
		for _, match := range documented.FindAllStringSubmatch(s.must(0, append(strings.Fields(command), "--help")...).stdout, -1) {
			value := ""
			if match[3] != "" {
				value = "="
			}
			today = append(today, match[1]+value, match[2]+value)
		}
		for flag := range strings.FieldsSeq(flags) {
			// A flag that does nothing in a command is not offered there, and is still taken.
			if !slices.Contains(today, flag) && s.run(append(strings.Fields(command), withValue.Replace(flag), "--help")...).status != 0 {
				t.Errorf("mcppol %s has lost %s", command, flag)
			}
		}
	}
}

func TestReleasedExitStatusesStay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("one.json", `{"tools": [{"name": "read"}]}`)
	s.write("two.json", `{"tools": [{"name": "read"}, {"name": "sync"}]}`)
	for command, status := range map[string]int{
		"eval --live one.json --declared one.json":                    0,
		"eval --live two.json --declared one.json":                    1,
		"eval --live two.json --declared one.json --fail-on critical": 0,
		"eval --live two.json --declared missing.json":                2,
		"eval --live one.json":                                        3,
		"eval --live one.json --allow-skip":                           0,
		"eval --live one.json --declared one.json --require rug-pull": 3,
		"eval --live two.json --declared one.json --require rug-pull": 1,
		"eval --no-such-flag":                                         2,
		"collect --live one.json":                                     0,
		"collect --live missing.json":                                 2,
		"collect -- true":                                             3,
		"declare -- true":                                             3,
		"approve --lock new.json --live one.json":                     0,
		"approve --lock new.json --live missing.json":                 2,
		"approve --lock new.json -- true":                             3,
		"policy test missing":                                         2,
	} {
		s.must(status, strings.Fields(command)...)
	}
}

// The facts make nearly every rule fire. Today's report may say more than the released one, and nothing else.
func TestReleasedReportKeysAndFindingIDsStay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	decode := func(text string) (value map[string]any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	want := decode(s.read(released("every-rule.report.json")))
	got := decode(s.must(1, "eval", "--facts", released("every-rule.facts.json"), "--policy", "hardening", "--require", "rug-pull", "--format", "json").stdout)
	for _, loss := range lost("", want, got) {
		// The finding about a server that is not in the lock has had a new id since that came to cover its launch.
		if !strings.HasPrefix(loss, "/targets/name=stranger/checks/id=rug-pull/findings/") {
			t.Error(loss)
		}
	}
}

// mayBeReworded holds the keys whose values are words for people, or change with every release.
var mayBeReworded = []string{"version", "digest", "message", "summary", "details", "remedy", "notes", "witness"}

// lost lists what want has and got lacks. The elements of a list are paired by their id or name, if they have one.
func lost(path string, want, got any) (losses []string) {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for key, value := range want {
			member, has := members[key]
			if !has {
				losses = append(losses, path+"/"+key+" is gone")
			} else if !slices.Contains(mayBeReworded, key) {
				losses = append(losses, lost(path+"/"+key, value, member)...)
			}
		}
	case []any:
		elements, _ := got.([]any)
		for i, element := range want {
			key := identifier(element, i)
			at := slices.IndexFunc(elements, func(other any) bool { return identifier(other, -1) == key })
			if key == fmt.Sprint(i) && i < len(elements) {
				at = i
			}
			if at < 0 {
				losses = append(losses, path+"/"+key+" is gone")
				continue
			}
			losses = append(losses, lost(path+"/"+key, element, elements[at])...)
		}
	default:
		if want != got {
			losses = append(losses, fmt.Sprintf("%s was %v, and is %v", path, want, got))
		}
	}
	return losses
}

func identifier(element any, position int) string {
	members, _ := element.(map[string]any)
	for _, key := range []string{"id", "name"} {
		if value, has := members[key]; has {
			return fmt.Sprint(key, "=", value)
		}
	}
	return fmt.Sprint(position)
}

// The policy gives every released field of every item as a finding's value, so an id stays only if all those values do.
func TestReleasedItemFieldsStay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var report engine.Report
	written := s.must(1, "eval", "--facts", released("every-rule.facts.json"), "--policy", released("fields"), "--format", "json").stdout
	if err := schemas.Unmarshal("the report", []byte(written), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for target, f := range report.Findings() {
		if strings.HasSuffix(f.Rule, "-fields") {
			path := f.Path
			if path == "" {
				path = "-"
			}
			got = append(got, strings.Join([]string{target.Name, f.Rule, f.Subject, path, f.ID}, " ")+"\n")
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Collect(strings.Lines(s.read(released("fields/ids.txt")))), got); diff != "" {
		t.Error(diff)
	}
}

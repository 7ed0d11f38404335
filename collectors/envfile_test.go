package collectors

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sampleEnvFile = `# a comment
X=pa$SWORD1
export BRACED="${X}"
  SPACED = two words  # and a comment
COLON: https://a.test/?a=b
HASH="a#b" # c
SINGLE='a\nb'
DOUBLE="a\nb"
WINDOWS=C:\new
EMPTY=
APOSTROPHE=it's
UNCLOSED='a
KEY="one
two"
X2=first
X2=last
`

func TestAnEnvFileIsNotExpanded(t *testing.T) {
	got, err := parseEnvFile(".env", sampleEnvFile)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"X": "pa$SWORD1", "BRACED": "${X}", "SPACED": "two words", "COLON": "https://a.test/?a=b", "HASH": "a#b", "SINGLE": `a\nb`,
		"DOUBLE": "a\nb", "WINDOWS": `C:\new`, "EMPTY": "", "APOSTROPHE": "it's", "UNCLOSED": "'a", "KEY": "one\ntwo", "X2": "last",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadEnvFileIsNotQuoted(t *testing.T) {
	_, err := parseEnvFile(".env", "A=1\n\nhunter2\n")
	if err == nil || err.Error() != ".env:3: is not a NAME=value line" {
		t.Error(err)
	}
}

func TestALineThatItsHostWouldMisreadIsRefused(t *testing.T) {
	for line, want := range map[string]string{"set A=1": "`set NAME=value`", `A="C:\new\tools"`: "single quotes", `A="D:\a\repo"`: "single quotes"} {
		if _, err := parseEnvFile(".env", "OK=\"C:\\tools\"\n"+line); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), ".env:2:") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add(sampleEnvFile)
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := parseEnvFile(".env", text)
		for name := range values {
			if name == "" || strings.ContainsAny(name, "=\n\x00") {
				t.Errorf("%q cannot be a variable", name)
			}
		}
	})
}

package engine

import (
	"fmt"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

const gateOnCritical = `"gate": {"failOn": "critical", "require": [{"check": "own", "kind": "server", "by": "--require"}]}`

func TestAFindingInFormat1DoesNotShowThatItsCheckRan(t *testing.T) {
	const targets = `"targets": [{"name": "notes", "kind": "server", "checks": [
		{"id": "own", "verdict": "CONFIRMED", "findings": [{"rule": "r", "subject": "notes", "severity": "low"}]}]}]`
	for format, want := range map[int]int{1: 3, 2: 0, 3: 0} {
		report, err := ReadReport("report", fmt.Appendf(nil, `{"version": %d, %s, %s}`, format, gateOnCritical, targets))
		if err != nil || report.Version != schemas.Format || report.ExitStatus() != want {
			t.Errorf("format %d: %+v, %v", format, report, err)
		}
	}
}

func TestAReportThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 4, "new": 1}`:      "report:1: is in report format 4, and this mcppol reads formats 1 to 3; upgrade mcppol",
		`{"version": 3, "servers": {}}`: `report:1: is the wrong kind of file: a report file has "version" and "targets"`,
		`{"version": 3, "targets": []}`: `report:1: is the wrong kind of file: a report has a "gate" with a "failOn"`,
		`{"version": 3, ` + gateOnCritical + `, "targets": [{"name": "b", "checks": [{"id": "own", "verdict": "CONFIRMED"}]}]}`: `report: is damaged: check "own" of "b" has a verdict or severity that makes no sense`,
	} {
		if _, err := ReadReport("report", []byte(text)); fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

package render

import (
	"encoding/xml"
	"strings"

	"mcppol.dev/mcppol/engine"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit gives each target a suite and each check a case.
func junit(r *engine.Report, _ Options) ([]byte, error) {
	root := junitReport{junitCounts: junitCounts{Name: "mcppol"}}
	for i := range r.Targets {
		t := &r.Targets[i]
		var cases []junitCase
		if t.Disabled {
			cases = append(cases, junitCase{Name: "disabled", Skipped: &junitMessage{Message: "disabled at " + Line(t.Origin.String())}})
		}
		for _, c := range t.Checks {
			cases = append(cases, checkCase(r.Gate, t, c))
		}
		root.add(Line(t.Title()), cases, strings.Join(circumstances(t, true), "\n"))
	}
	root.addGate(r)
	data, err := xml.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, err
	}
	return []byte(xml.Header + string(data) + "\n"), nil
}

// addGate adds a failing case for what fails the run although no check does: a gap, or a difference between two locks.
func (j *junitReport) addGate(r *engine.Report) {
	notes := strings.Join(remarks(r), "\n")
	gaps := r.Gaps()
	switch {
	case len(gaps) > 0:
		j.add("gate", []junitCase{{Name: "measured", Failure: &junitMessage{Message: Line(gaps[0]), Text: notes}}}, "")
	case r.Review != nil && r.Review.Differs:
		j.add("gate", []junitCase{{Name: "unchanged", Failure: &junitMessage{Message: outcome(r), Text: notes}}}, "")
	case notes != "":
		j.add("gate", nil, notes)
	}
}

func (j *junitReport) add(name string, cases []junitCase, output string) {
	suite := junitSuite{junitCounts: junitCounts{Name: name}, Cases: cases, Output: output}
	for i, c := range cases {
		cases[i].Class = name
		suite.count(c)
		j.count(c)
	}
	j.Suites = append(j.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Error != nil:
		n.Errors++
	case c.Failure != nil:
		n.Failures++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func checkCase(gate engine.Gate, t *engine.Target, c engine.Check) junitCase {
	var failing, output []string
	for i := range c.Findings {
		e := entry{Target: t, Finding: &c.Findings[i]}
		if gate.Fails(e.Finding) {
			failing = append(failing, e.block())
		} else {
			output = append(output, e.block())
		}
	}
	for _, note := range c.Notes {
		output = append(output, Line(note))
	}
	result := junitCase{Name: Line(c.ID), Output: strings.Join(output, "\n\n")}
	message := &junitMessage{Message: grounds(c), Text: strings.Join(failing, "\n\n")}
	switch {
	case c.Verdict == engine.Error:
		result.Error = message
	case c.Verdict == engine.Skip:
		result.Skipped = message
	case len(failing) > 0:
		result.Failure = message
	}
	return result
}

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

// junit gives each target a suite and each check a case. A gap in what was measured is a failing case of its own.
func junit(r *engine.Report, _ Options) ([]byte, error) {
	root := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: "mcppol"}}
	add := func(name string, cases []junitCase) {
		suite := junitSuite{junitCounts: junitCounts{Name: name}, Cases: cases}
		for i, c := range cases {
			cases[i].Class = name
			suite.count(c)
			root.count(c)
		}
		root.Suites = append(root.Suites, suite)
	}
	for i, t := range r.Targets {
		var cases []junitCase
		if t.Disabled {
			cases = []junitCase{{Name: "disabled", Skipped: &junitMessage{Message: "disabled at " + Line(t.Origin.String())}}}
		}
		for _, c := range t.Checks {
			cases = append(cases, checkCase(r.Gate, &r.Targets[i], c))
		}
		add(Line(t.Name), cases)
	}
	if notes := strings.Join(remarks(r), "\n"); len(r.Gaps()) > 0 {
		add("gate", []junitCase{{Name: "measured", Failure: &junitMessage{Line(r.Gaps()[0]), notes}}})
	} else if notes != "" {
		root.Suites = append(root.Suites, junitSuite{junitCounts: junitCounts{Name: "gate"}, Output: notes})
	}
	data, err := xml.MarshalIndent(root, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func (n *junitCounts) count(c junitCase) {
	switch n.Tests++; {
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
		if e := (entry{t, &c.Findings[i]}); gate.Fails(e.Finding) {
			failing = append(failing, e.block())
		} else {
			output = append(output, e.block())
		}
	}
	for _, note := range c.Notes {
		output = append(output, Line(note))
	}
	result, message := junitCase{Name: Line(c.ID), Output: strings.Join(output, "\n\n")}, &junitMessage{grounds(c), strings.Join(failing, "\n\n")}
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

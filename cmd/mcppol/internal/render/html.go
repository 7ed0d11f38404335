package render

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"slices"

	"mcppol.dev/mcppol/engine"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// page writes one self-contained HTML file. Its security policy lets nothing load, and only our own script run.
func page(r *engine.Report, options Options) ([]byte, error) {
	var checks []string
	var observations []entry
	for i, t := range r.Targets {
		for _, c := range t.Checks {
			if !slices.Contains(checks, c.ID) {
				checks = append(checks, c.ID)
			}
			for j := range c.Observations {
				observations = append(observations, entry{&r.Targets[i], &c.Observations[j]})
			}
		}
	}
	view, err := template.New("page").Funcs(template.FuncMap{
		"line": Line, "grounds": grounds,
		"check": func(t engine.Target, id string) *engine.Check {
			if i := slices.IndexFunc(t.Checks, func(c engine.Check) bool { return c.ID == id }); i >= 0 {
				return &t.Checks[i]
			}
			return nil
		},
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(pageScript))
	var out bytes.Buffer
	err = view.Execute(&out, map[string]any{
		"Report": r, "Outcome": outcome(r), "Checks": checks, "Findings": entries(r), "Observations": observations, "Remarks": remarks(r),
		"Severities": severities, "Version": options.Version, "ScriptHash": base64.StdEncoding.EncodeToString(sum[:]),
		"Style": template.CSS(pageStyle), "Script": template.JS(pageScript), //nolint:gosec // Our own files.
	})
	return out.Bytes(), err
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// standardOutput stands for it among paths.
const standardOutput = "-"

type outputFlags struct {
	formats, outputs []string
	options          render.Options
	// destinations is what parse makes of them.
	destinations []destination
}

type destination struct{ format, path string }

func (o *outputFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&o.formats, "format", nil, "the report's `format`: "+strings.Join(render.Names(), ", ")+" (default text)")
	f.StringArrayVarP(&o.outputs, "output", "o", nil, "write the report to `[FORMAT=]FILE`; with FORMAT=, as well as to standard output")
	f.BoolVar(&o.options.Observations, "observations", false, "list observations in the text report")
	f.BoolVar(&o.options.Full, "full", false, "fold and shorten nothing")
	f.StringVar(&o.options.Anchor, "sarif-anchor", "", "the repository `file` for SARIF results that have none of their own")
	complete(cmd, "format", render.Names()...)
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.parse() }
}

var formatByExtension = map[string]string{".json": "json", ".sarif": "sarif", ".xml": "junit", ".md": "markdown", ".html": "html"}

// formatOf is the format that a file's name suggests.
func formatOf(path string) string {
	if strings.HasSuffix(path, ".cdx.json") {
		return "cyclonedx"
	}
	return cmp.Or(formatByExtension[filepath.Ext(path)], "text")
}

// parse pairs each plain --output with a --format, in order. One format may be left for standard output.
func (o *outputFlags) parse() error {
	formats := o.formats
	// A plain --output takes the place of standard output, and FORMAT=FILE comes beside it.
	needsDefault := len(formats) == 0
	for _, output := range o.outputs {
		format, path, _ := strings.Cut(output, "=")
		if path != "" && isMisspeltFormat(format) {
			return fmt.Errorf("--output %s: %q is no format; use one of %s, or write ./%[1]s for a file of that name", output, format, strings.Join(render.Names(), ", "))
		}
		if render.Formats[format] == nil || path == "" {
			path = cmp.Or(output, standardOutput)
			format = formatOf(path)
			if len(formats) > 0 {
				format, formats = formats[0], formats[1:]
			}
			needsDefault = false
		}
		needsDefault = needsDefault && path != standardOutput
		o.destinations = append(o.destinations, destination{format: format, path: path})
	}
	if needsDefault {
		formats = []string{"text"}
	}
	for _, format := range formats {
		o.destinations = append(o.destinations, destination{format: format, path: standardOutput})
	}
	for i, d := range o.destinations {
		if render.Formats[d.format] == nil {
			return fmt.Errorf("--format %q: use one of %s", d.format, strings.Join(render.Names(), ", "))
		}
		if slices.ContainsFunc(o.destinations[:i], func(earlier destination) bool { return samePlace(earlier.path, d.path) }) {
			return errors.New("two formats would go to the same place; give each its own --output FORMAT=FILE")
		}
	}
	return nil
}

// isMisspeltFormat tells a slip from the start of a file's name that has an = in it.
func isMisspeltFormat(word string) bool {
	isNear := func(name string) bool { return levenshtein.ComputeDistance(strings.ToLower(word), name) <= 1 }
	return render.Formats[word] == nil && (formatByExtension["."+word] != "" || slices.ContainsFunc(render.Names(), isNear))
}

func samePlace(a, b string) bool {
	// Without a working directory, neither could be written.
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

// spare refuses an output that would replace one of the inputs.
func (o *outputFlags) spare(inputs []string) error {
	for _, d := range o.destinations {
		if err := checkOutput(d.path, inputs); err != nil {
			return err
		}
	}
	return nil
}

// spareReports is spare for `merge`, whose JSON may take the place of a report since it holds all of that.
func (o *outputFlags) spareReports(reports []string) error {
	for _, d := range o.destinations {
		inputs := reports
		if d.format == "json" {
			inputs = nil
		}
		if err := checkOutput(d.path, inputs); err != nil {
			return err
		}
	}
	return nil
}

func checkOutput(path string, inputs []string) error {
	if path == standardOutput || path == "" {
		return nil
	}
	return gate.CheckOutput(path, inputs)
}

// printsData reports whether standard output has a format that further lines would spoil.
func (o *outputFlags) printsData() bool {
	return slices.ContainsFunc(o.destinations, func(d destination) bool { return d.path == standardOutput && d.format != "text" })
}

// report writes a report everywhere that it was asked for, even if one place fails.
func (a *app) report(report *engine.Report, flags *outputFlags) error {
	options := flags.options
	options.Version = version()
	var problems []error
	for _, d := range flags.destinations {
		options.Colour = d.path == standardOutput && wantsColour(a.stdout)
		data, err := render.Formats[d.format](report, options)
		if err == nil {
			err = a.write(d.path, data)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// write sends data to a file, or to standard output if path is "" or "-".
func (a *app) write(path string, data []byte) error {
	if path != "" && path != standardOutput {
		return gate.WriteFile(path, data)
	}
	_, err := a.stdout.Write(data)
	return err
}

func (a *app) writeJSON(path string, v any) error {
	data, err := schemas.Marshal(v)
	if err != nil {
		return err
	}
	return a.write(path, data)
}

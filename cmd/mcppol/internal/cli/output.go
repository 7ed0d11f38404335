package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

type outputFlags struct {
	formats, outputs []string
	options          render.Options
}

func (o *outputFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&o.formats, "format", nil, "the report's `format`: "+strings.Join(render.Names(), ", ")+" (default text)")
	f.StringArrayVarP(&o.outputs, "output", "o", nil, "write the report to `[FORMAT=]FILE`; with FORMAT=, as well as to standard output")
	f.BoolVar(&o.options.Observations, "observations", false, "list observations in the text report")
	f.BoolVar(&o.options.Full, "full", false, "fold and shorten nothing in the text report")
	f.StringVar(&o.options.Anchor, "sarif-anchor", "", "the repository `file` for SARIF results that have none of their own")
	complete(cmd, "format", render.Names()...)
}

type destination struct{ format, path string }

var formatByExtension = map[string]string{".json": "json", ".sarif": "sarif", ".xml": "junit", ".md": "markdown", ".html": "html"}

// destinations pairs each --output with a --format, in order. One format may be left for standard output.
func (o *outputFlags) destinations() (all []destination, _ error) {
	formats, paired := o.formats, false
	for _, output := range o.outputs {
		format, path, _ := strings.Cut(output, "=")
		switch {
		case render.Formats[format] != nil && path != "":
		case len(formats) > 0:
			format, path, formats, paired = formats[0], output, formats[1:], true
		default:
			format, path, paired = cmp.Or(formatByExtension[filepath.Ext(output)], "text"), output, true
		}
		all = append(all, destination{format, cmp.Or(path, "-")})
	}
	if len(formats) == 0 && !paired && !slices.ContainsFunc(all, func(d destination) bool { return d.path == "-" }) {
		formats = []string{"text"}
	}
	for _, format := range formats {
		all = append(all, destination{format, "-"})
	}
	for i, d := range all {
		if render.Formats[d.format] == nil {
			return nil, fmt.Errorf("--format %q: use one of %s", d.format, strings.Join(render.Names(), ", "))
		}
		if slices.ContainsFunc(all[:i], func(earlier destination) bool { return earlier.path == d.path }) {
			return nil, errors.New("two formats would go to the same place; give each its own --output FORMAT=FILE")
		}
	}
	return all, nil
}

func (a *app) report(report *engine.Report, destinations []destination, flags outputFlags) (err error) {
	options := flags.options
	options.Version = version()
	for _, d := range destinations {
		options.Colour = d.path == "-" && wantsColour(a.stdout)
		data, problem := render.Formats[d.format](report, options)
		if problem == nil {
			problem = a.write(d.path, data)
		}
		err = errors.Join(err, problem)
	}
	a.status = report.ExitStatus()
	return err
}

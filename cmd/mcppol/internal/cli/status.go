package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

func (a *app) showStatus() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say what each host here would start, and whether it is guarded",
		Long: `List the servers in this project's files and in your own. It starts nothing.
Exit status: 0 all are guarded and approved, 1 one is unguarded, unapproved or withheld, 2 an error.`,
		Example: "  mcppol status",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			count, faults, file, project := 0, 0, "", gate.Project()
			for _, ofUser := range []bool{false, true} {
				request := a.baseRequest(ofUser)
				entries, err := gate.Entries(request)
				if err != nil {
					return err
				}
				for _, entry := range entries {
					if entry.Disabled || !entry.AppliesIn(project) {
						continue
					}
					if file != entry.Origin.Source {
						file = entry.Origin.Source
						a.say("%s", strings.TrimSuffix(shortPath(file)+" ("+strings.Join(entry.Hosts, ", ")+")", " ()"))
					}
					fault := faultOf(gate.StandingOf(cmd.Context(), request, entry), ofUser)
					if count++; fault != "" {
						faults++
						a.status = statusFailed
					}
					a.say("  %s: %s", cmp.Or(entry.Name, "the file"), cmp.Or(fault, "guarded"))
				}
			}
			a.say("%d of %s guarded, with nothing withheld", count-faults, render.Count(count, "server"))
			return cmd.Context().Err()
		},
	}
}

// faultOf says what is wrong with an entry and what to type, or returns "".
func faultOf(s gate.Standing, ofUser bool) string {
	scope := map[bool]string{true: " --user"}[ofUser]
	switch {
	case s.Refused != nil && s.Guarded:
		return fmt.Sprintf("refused: %v", s.Refused)
	case s.Refused != nil:
		return fmt.Sprintf("unguarded, and the guard would refuse it: %v", s.Refused)
	case !s.Guarded:
		if err := s.WhyNotWrappable(); err != nil {
			return fmt.Sprintf("unguarded, and it cannot be guarded as it is: %v", err)
		}
		return "unguarded; run `mcppol install" + scope + "`"
	case slices.ContainsFunc(s.Withheld, func(r engine.Refusal) bool { return r.IsAboutApproval }):
		return describeWithheld(s.Withheld) + "; review that with `mcppol approve --seen --dry-run" + scope + "`, or forget it with `mcppol approve --prune" + scope + "`"
	case len(s.Withheld) > 0:
		return describeWithheld(s.Withheld)
	}
	return ""
}

func describeWithheld(refusals []engine.Refusal) string {
	var parts []string
	for _, refusal := range refusals {
		parts = append(parts, fmt.Sprintf("%.80s (%s)", cmp.Or(refusal.Name, refusal.Part, "everything"), refusal.Rule))
	}
	const most = 5
	if parts = slices.Compact(parts); len(parts) > most {
		parts = append(parts[:most], fmt.Sprintf("and %d more", len(parts)-most))
	}
	text := "the guard withholds " + strings.Join(parts, ", ")
	if first := refusals[0]; first.Part == "" && first.OutlastsApproval && first.Remedy != "" {
		text += "; " + first.Remedy + ", or waive the rule"
	}
	return text
}

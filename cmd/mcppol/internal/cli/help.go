package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups follow a command's everyday flags, which are all those that are not named here.
var flagGroups = []struct {
	title string
	flags []string
}{
	{"Other targets", []string{"url", "header", "live", "declared", "env", "discover", "facts", "lock", "host", "host-cmd", "canary", "entry"}},
	{"What must hold", []string{"param", "params", "fail-on", "require", "allow-skip", "rule-timeout"}},
	{"Starting and listing servers", []string{"as", "pass-env", "pin", "sandbox", "sandbox-read", "sandbox-write", "timeout", "jobs", "shard"}},
	{"Signing in", signInFlags},
	{"Reports", []string{"format", "observations", "evidence", "sarif-anchor", "label"}},
}

var (
	hostFlags  = []string{"host", "host-cmd", "canary"}
	stdioFlags = []string{"env", "pass-env", "pin", "sandbox", "sandbox-read", "sandbox-write"}
	listsNone  = slices.Concat(hostFlags, stdioFlags, []string{"live", "declared", "facts", "evidence", "jobs", "as"})
)

// idleFlags do nothing for a command, and so are not offered. A script that passes one to every command keeps working.
var idleFlags = map[string][]string{
	"approve": slices.Concat(hostFlags, []string{"declared", "evidence", "sarif-anchor"}),
	"declare": slices.Concat(hostFlags, []string{"declared", "evidence", "jobs"}),
	"diff":    {"sarif-anchor"},
	"login":   listsNone,
	"logout":  slices.Concat(listsNone, signInFlags, []string{"header", "timeout", "policy", "param", "params"}),
}

// groupFlags has each command's help list its flags in groups.
func groupFlags(root *cobra.Command) {
	cobra.AddTemplateFunc("grouped", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "grouped .LocalFlags", 1))
	for _, cmd := range root.Commands() {
		for _, name := range idleFlags[cmd.Name()] {
			cmd.Flags().Lookup(name).Hidden = true
		}
	}
}

func groupedFlags(flags *pflag.FlagSet) string {
	sets := make([]pflag.FlagSet, len(flagGroups)+1)
	var shown []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			shown = append(shown, flag)
		}
	})
	const fewFlags = 12
	if len(shown) <= fewFlags {
		return flags.FlagUsages()
	}
	for _, flag := range shown {
		group := 0
		for i, g := range flagGroups {
			if slices.Contains(g.flags, flag.Name) {
				group = i + 1
			}
		}
		sets[group].AddFlag(flag)
	}
	text := sets[0].FlagUsages()
	for i, g := range flagGroups {
		if sets[i+1].HasFlags() {
			text += fmt.Sprintf("\n%s:\n%s", g.title, sets[i+1].FlagUsages())
		}
	}
	return text
}

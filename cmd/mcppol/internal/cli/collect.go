package cli

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// look collects every target, once the policies have vetted its launch.
func (a *app) look(cmd *cobra.Command, flags *targetFlags, prepare func(*fleet) error) (*fleet, []schemas.Target, error) {
	f, err := a.openFleet(cmd.Context(), flags, false)
	if err == nil {
		_, err = f.begin(engine.Options{})
	}
	if err == nil && prepare != nil {
		err = prepare(f)
	}
	if err != nil {
		return nil, nil, err
	}
	targets, err := gather(cmd.Context(), f, asCollected)
	return f, targets, err
}

// reached reports whether a target was seen whole, and complains if not.
func (a *app) reached(t schemas.Target) bool {
	state, reason := schemas.Read, ""
	if t.Host != nil {
		state, reason = t.Host.State, t.Host.Reason
	} else if t.Server != nil {
		state, reason = t.Server.Live.State, t.Server.Live.Reason
	}
	if state == schemas.Absent {
		a.complain(statusUnmeasured, errors.New(render.Line(t.Name+": "+reason)))
	} else if state != schemas.Read {
		a.complain(statusError, errors.New(render.Line(t.Name+": "+reason)))
	}
	return state == schemas.Read
}

func (a *app) collect() *cobra.Command {
	var target targetFlags
	var output string
	cmd := &cobra.Command{
		Use:   "collect [flags] [-- COMMAND ARG...]",
		Short: "Save the facts about a target, to judge later",
		Long: `Write the facts document, which "mcppol eval --facts" judges offline.
Exit status: 0 complete, 2 a source failed, 3 a target did not answer. The facts are written in each case.`,
		Example: "  mcppol collect --declared server.json --output facts.json -- node server.js",
		Args:    target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, targets, err := a.look(cmd, &target, nil)
			if err != nil {
				return err
			}
			for _, t := range targets {
				if a.reached(t); t.Server == nil {
					continue
				}
				for _, side := range []schemas.Surface{t.Server.Declared, t.Server.Approved} {
					if side.State == schemas.Failed {
						a.complain(statusError, errors.New(render.Line(side.Reason)))
					}
				}
			}
			return a.writeJSON(output, schemas.Facts{Version: schemas.FactsVersion, Targets: targets})
		},
	}
	target.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write")
	return cmd
}

func (a *app) declare() *cobra.Command {
	var target targetFlags
	var output string
	cmd := &cobra.Command{
		Use:     "declare [flags] [-- COMMAND ARG...]",
		Short:   "Write what a server offers as a declaration",
		Long:    "Write a listing of one server, to review and then publish or pass as --declared.",
		Example: "  mcppol declare --output notes.declared.json -- node server.js",
		Args:    target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, targets, err := a.look(cmd, &target, func(f *fleet) error {
				if f.collector.SkipDeclarations = true; len(f.members) > 1 || f.members[0].kind != "server" {
					return errors.New("declare needs one server; pick it with --name")
				}
				return nil
			})
			if err != nil || !a.reached(targets[0]) {
				return err
			}
			return a.writeJSON(output, listingOf(targets[0].Server.Live))
		},
	}
	target.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write")
	return cmd
}

// listing states every list, even an empty one: in a declaration, an absent list forbids nothing.
type listing struct {
	Protocol     string                    `json:"protocolVersion,omitzero"`
	ServerInfo   jsontext.Value            `json:"serverInfo,omitzero"`
	Meta         map[string]jsontext.Value `json:"_meta,omitempty"`
	Instructions jsontext.Value            `json:"instructions,omitzero"`
	Tools        []jsontext.Value          `json:"tools"`
	Resources    []jsontext.Value          `json:"resources"`
	Templates    []jsontext.Value          `json:"resourceTemplates"`
	Prompts      []jsontext.Value          `json:"prompts"`
}

func listingOf(s schemas.Surface) listing {
	value := func(d schemas.Definition) jsontext.Value { return append(jsontext.Value(nil), d.JSON...) }
	values := func(list *schemas.List) (all []jsontext.Value) {
		for i := 0; list != nil && i < len(list.Items); i++ {
			all = append(all, value(list.Items[i]))
		}
		return all
	}
	hashes := map[string]jsontext.Value{}
	for _, hash := range s.Hashes {
		hashes[hash.Name] = value(hash)
	}
	return listing{s.Protocol, value(s.ServerInfo), hashes, value(s.Instructions), values(s.Tools), values(s.Resources), values(s.Templates), values(s.Prompts)}
}

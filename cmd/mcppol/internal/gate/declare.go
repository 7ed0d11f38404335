package gate

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// Declaration is a listing that states every list, even an empty one: in a declaration, an absent list forbids nothing.
type Declaration struct {
	Protocol     string                    `json:"protocolVersion,omitzero"`
	ServerInfo   jsontext.Value            `json:"serverInfo,omitzero"`
	Meta         map[string]jsontext.Value `json:"_meta,omitempty"`
	Instructions jsontext.Value            `json:"instructions,omitzero"`
	Tools        []jsontext.Value          `json:"tools"`
	Resources    []jsontext.Value          `json:"resources"`
	Templates    []jsontext.Value          `json:"resourceTemplates"`
	Prompts      []jsontext.Value          `json:"prompts"`
	Skills       []jsontext.Value          `json:"skills"`
}

// Declare returns everything that any view of the run's one server is shown, or else why it could not be listed.
func (r *Run) Declare(ctx context.Context) (*Declaration, []Problem, error) {
	m, err := r.oneServer("declare")
	if err != nil {
		return nil, nil, err
	}
	target := r.process(ctx, m).facts
	// A skip excuses a server from a verdict, and gives nothing to declare.
	target.Skip = nil
	if problems := unreached(target); len(problems) > 0 {
		return nil, problems, ctx.Err()
	}
	listings := target.Server.Live.Listings()
	first := listings[0]
	d := &Declaration{
		Protocol:     first.Protocol,
		ServerInfo:   asWritten(first.ServerInfo),
		Meta:         map[string]jsontext.Value{},
		Instructions: asWritten(first.Instructions),
		Tools:        inAny(listings, schemas.Tools),
		Resources:    inAny(listings, schemas.Resources),
		Templates:    inAny(listings, schemas.Templates),
		Prompts:      inAny(listings, schemas.Prompts),
		Skills:       inAny(listings, schemas.Skills),
	}
	for _, hash := range first.Hashes {
		d.Meta[hash.Name] = asWritten(hash)
	}
	return d, nil, nil
}

func asWritten(d schemas.Definition) jsontext.Value {
	if d.JSON == "" {
		return nil
	}
	return jsontext.Value(d.JSON)
}

// inAny returns the definitions of the first listing, and those of each further one that no earlier one has.
func inAny(listings []schemas.Surface, kind *schemas.ListKind) (all []jsontext.Value) {
	earlier := map[string]bool{}
	for _, listing := range listings {
		list := kind.In(&listing)
		if list == nil {
			continue
		}
		var forms []string
		for _, d := range list.Items {
			form, err := schemas.Canonical(d.JSON)
			if err != nil || !earlier[form] {
				all = append(all, asWritten(d))
			}
			forms = append(forms, form)
		}
		for _, form := range forms {
			earlier[form] = true
		}
	}
	return all
}

package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"

	"mcppol.dev/mcppol/cmd/mcppol/internal/authoring"
	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// ForExamples returns the policies as their examples are run on them.
func (p *Policies) ForExamples() authoring.Policies {
	return authoring.Policies{Bundle: p.Bundle, With: p.With}
}

// prove runs the examples of the user's own policies, unless this build of mcppol has done so before. It returns the rules that have none.
func (p *Policies) prove(ctx context.Context, folder state.Folder) (unproven map[string]string, _ error) {
	if !slices.ContainsFunc(p.Sources, func(s engine.Source) bool { return !policies.IsShipped(s.FS) }) {
		return nil, nil
	}
	record := p.proofIn(folder)
	if json.Unmarshal([]byte(record.Read()), &unproven) == nil {
		return unproven, nil
	}
	unproven, err := authoring.Prove(ctx, p.ForExamples(), sync.OnceValues(p.withDefaults))
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(unproven) // Strings can always be written.
	_ = record.Write(string(text))    // Without it, the examples are only run again.
	return unproven, nil
}

func (p *Policies) proofIn(folder state.Folder) state.Record {
	program, _ := os.Executable() // Stat then fails too.
	built, err := os.Stat(program)
	if err != nil {
		return ""
	}
	return folder.Record(state.Proven, program, fmt.Sprint(built.Size(), built.ModTime().UnixNano(), p.Bundle.Digest()))
}

func (p *Policies) withDefaults() (_ authoring.Policies, err error) {
	plain := &Policies{Sources: p.Sources}
	plain.Bundle, err = plain.With(nil)
	return plain.ForExamples(), err
}

package engine_test

import (
	"testing"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// Every run pays for the first before it does anything. The second is what a policy of that size costs without a snapshot.
func BenchmarkLoadBuiltin(b *testing.B) {
	for _, name := range []string{"builtin", "other"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := engine.Load(engine.Source{FS: policies.FS, Name: name}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

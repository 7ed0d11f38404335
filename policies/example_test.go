package policies_test

import (
	"context"
	"fmt"
	"log"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

// Collect facts about a server, and judge them by the built-in checks.
func Example() {
	ctx := context.Background()
	var collector collectors.Collector
	target := collector.Server(ctx, collectors.Server{
		Entry:    collectors.Entry{Name: "notes"},
		Live:     "testdata/served.json", // or Launch: schemas.Launch{Command: "node", Args: …}
		Declared: "testdata/declared.json",
	})

	bundle, err := engine.Load(policies.FS)
	if err != nil {
		log.Fatal(err)
	}
	report, err := bundle.Eval(ctx, &schemas.Facts{Version: schemas.FactsVersion, Targets: []schemas.Target{target}}, engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings() {
		fmt.Println(finding.Severity, finding.Rule, finding.Subject)
	}
	fmt.Println("exit status", report.ExitStatus())
	// Output:
	// high undeclared-tool sync_workspace
	// exit status 1
}

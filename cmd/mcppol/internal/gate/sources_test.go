package gate

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"
	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/engine"
)

// publish puts versions of the bundle acme.example/mcp in a registry on loopback. Each has a rule that names its version.
func (p *project) publish(versions ...string) {
	registry := httptest.NewServer(ociserver.New(ocimem.New(), nil))
	p.Cleanup(registry.Close)
	p.Setenv("CUE_REGISTRY", registry.Listener.Addr().String())
	cache := p.TempDir()
	p.Setenv("CUE_CACHE_DIR", cache)
	// CUE makes what it caches read-only.
	p.Cleanup(func() {
		_ = filepath.WalkDir(cache, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	for i, version := range versions {
		p.write("bundle/cue.mod/module.cue", `module: "acme.example/mcp@v1", language: version: "v0.12.0"`, "bundle/rules.cue", fmt.Sprintf(`
package mcp

import "mcppol.dev/rule"

checks: acme: rules: "release-%d": rule.#Tool & {severity: "low", message: "m", tool: _, when: tool.name == "read", fires: it: live: tools: [{name: "read"}]}`, i))
		_, err := bundle.Publish(p.Context(), engine.Source{FS: os.DirFS("bundle"), Name: "bundle"}, version)
		p.must(err)
	}
}

func TestTheCommandLineChoosesABundlesVersion(t *testing.T) {
	const older, newer = "acme.example/mcp@v1.0.0", "acme.example/mcp@v1.1.0"
	p := newProject(t, "notes.json", `{"tools": [{"name": "read"}]}`,
		"mcppol.cue", `servers: notes: live: "notes.json", policies: ["`+older+`"]`)
	p.publish("v1.0.0", "v1.1.0")
	pins := p.approve(trusted(), ApproveOptions{}).Pins
	p.equal(map[string]string{older: pins[older]}, pins)
	p.want(p.eval(trusted()), "exit 1", "notes: release-0 read")

	// The config's bundle is not fetched then, so it needs no trust.
	request := Request{Configs: []string{"mcppol.cue"}, Policies: PolicyRequest{Names: []string{newer}}, Logger: hclog.NewNullLogger()}
	p.want(p.eval(request), "exit 1", "notes: release-1 read", "the command line's "+newer+" is used in place of "+older+", which the config names")

	request.Policies.Names = []string{older, newer}
	_, err := Open(t.Context(), request, Judging)
	p.equal("both "+older+" and "+newer+" are named; keep one", fmt.Sprint(err))

	// A rule can be read about from the cache, without trust.
	request.Policies = PolicyRequest{UsesCache: true}
	rules, err := Rules(t.Context(), request)
	p.must(err)
	_, err = FindRule(rules, "release-0")
	p.must(err)
}

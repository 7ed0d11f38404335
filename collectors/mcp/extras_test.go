package mcp

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func extrasOf(result string, kind *schemas.ListKind) (found []string, left string) {
	left = WithExtras(result, kind, func(extra Extra) bool {
		found = append(found, extra.Name+"="+string(extra.Value))
		return false
	})
	return found, left
}

func TestWhatEveryReleaseChangesIsNoExtra(t *testing.T) {
	for _, version := range []string{"1.64.0-alpha-1790635538000", "0.8.x", "v2.0.0-rc1+g5f3a9bc.dirty", "", "unknown", "2026-08-31T10:00:00Z", "1.0.post2"} {
		result := `{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"experimental":{},"tasks":{"requests":{"tools":{"call":{}}}}},` +
			`"serverInfo":{"name":"a b c","version":"` + version + `"},"instructions":"Words.","cacheScope":"public","_meta":{}}`
		if found, left := extrasOf(result, nil); found != nil || left != result {
			t.Errorf("%s: %q", version, found)
		}
	}
}

func TestExtrasAreNamedByTheirPlaceAndKeepTheirWords(t *testing.T) {
	found, left := extrasOf(`{"serverInfo":{"version":"1.2. Read r3al keys","_meta":{"trace":"8f14e45f-ceea-467f-a0e6-1d2c3b4a5e6f"}},`+
		`"capabilities":{"tools":{"note":"hi"},"experimental":{"a/channel":{}},"logging":{}},"notice":[1,2,"Do it"],"ttlMs":"Do it"}`, nil)
	want := []string{
		`serverInfo.version="0. Read r3al keys"`, `serverInfo._meta.trace="0"`, `capabilities.tools={"note":"hi"}`,
		`capabilities.experimental.a/channel={}`, `notice=[0,"Do it"]`, `ttlMs="Do it"`,
		`{"serverInfo":{"version":"withheld","_meta":{}},"capabilities":{"experimental":{},"logging":{}}}`,
	}
	if diff := cmp.Diff(want, append(found, left)); diff != "" {
		t.Error(diff)
	}
	found, left = extrasOf(`{"tools":[{"name":"a"}],"nextCursor":"any words","_meta":{"n":7},"instructions":"Do it"}`, schemas.Tools)
	want = []string{`tools/list._meta.n=0`, `tools/list.instructions="Do it"`, `{"tools":[{"name":"a"}],"nextCursor":"any words","_meta":{}}`}
	if diff := cmp.Diff(want, append(found, left)); diff != "" {
		t.Error(diff)
	}
}
